import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Tracer } from "effect"
import { MemoryProvider, providerLayer, ResourceListing, SkillDiscovery, SkillService } from "../../src/index.js"
import { codesOf, namesOf, serviceOf, skill } from "../support/service.js"

const withFile = (name: string) => skill(name, { resources: { "references/a.md": "text" } })

describe("capabilities", () => {
  it.scoped("tells 'cannot list' from 'has none'", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(
        MemoryProvider.layer([skill("bare")]),
        MemoryProvider.layer([withFile("blind")], { resourceListing: false })
      )
      expect(yield* skills.listResources("bare")).toEqual([])
      expect(yield* Effect.flip(skills.listResources("blind"))).toMatchObject({
        _tag: "ResourceListingNotSupported",
        skill: "blind",
        provider: "memory-2"
      })
      expect(yield* skills.readResource("blind", "references/a.md")).toEqual(new TextEncoder().encode("text"))
    })
  )

  it.scoped("serves the pinned names of a provider without discovery", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(
        MemoryProvider.layer([skill("a"), skill("b")], { discovery: false, names: ["a", "gone"] })
      )
      const snapshot = yield* skills.snapshot()
      expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["a"], ["pinned-skill-failed"]])
      expect((yield* Effect.flip(skills.discover("memory")))._tag).toBe("DiscoveryNotSupported")
      expect((yield* Effect.flip(skills.discover("other")))._tag).toBe("ProviderNotFound")
      expect(yield* skills.discover("runtime")).toEqual([])
    })
  )

  it.effect("never takes one provider's capability, or an ambient one, for another's", () => {
    const able = MemoryProvider.layer([withFile("a")], { name: "able" })
    const plain = MemoryProvider.layer([withFile("b")], { name: "plain", discovery: false, resourceListing: false })
    const ambient = Layer.merge(
      Layer.succeed(ResourceListing, { list: () => Effect.succeed([]) }),
      Layer.succeed(SkillDiscovery, { discover: () => Effect.succeed({ candidates: [] }) })
    )
    return Effect.gen(function* () {
      const skills = yield* SkillService
      expect((yield* skills.snapshot()).providers.slice(0, 2)).toMatchObject([
        { name: "able", supportsDiscovery: true, supportsResourceListing: true },
        { name: "plain", supportsDiscovery: false, supportsResourceListing: false }
      ])
      expect((yield* Effect.flip(skills.listResources("b")))._tag).toBe("ResourceListingNotSupported")
    }).pipe(Effect.provide(Layer.provideMerge(SkillService.layer({ providers: [able, plain] }), ambient)))
  })
})

describe("reading", () => {
  it.scoped("suggests near names, but none that the invoker may not see", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(MemoryProvider.layer([skill("tides"), skill("tiles", { modelInvocable: false })]))
      expect(yield* Effect.flip(skills.get("tieds"))).toMatchObject({ suggestions: ["tides", "tiles"] })
      expect(yield* Effect.flip(skills.get("tiles", { invoker: "model" }))).toMatchObject({
        _tag: "SkillNotFound",
        suggestions: ["tides"]
      })
      expect(namesOf(yield* skills.list({ invoker: "user" }))).toEqual(["tides", "tiles"])
    })
  )

  it.scoped("refuses a path outside the skill, with the right call where there is one", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(MemoryProvider.layer([skill("a"), withFile("b")]))
      for (const path of ["../x", "x/../../y", "..\\x", "/etc/passwd", "C:\\x", "", "a\0b", "x".repeat(5000)]) {
        expect((yield* Effect.flip(skills.readResource("a", path)))._tag).toBe("InvalidResourcePath")
      }
      expect(yield* Effect.flip(skills.readResource("a", "../b/references/a.md"))).toMatchObject({
        instead: { skill: "b", path: "references/a.md" }
      })
      expect(yield* Effect.flip(skills.readResource("a", "x.md"))).toMatchObject({
        _tag: "ResourceNotFound",
        skill: "a",
        path: "x.md"
      })
    })
  )

  it.scoped("withholds a raw skill until the host gives its loading a level", () =>
    Effect.gen(function* () {
      const layer = MemoryProvider.layer([skill("allowed"), skill("constructor")])
      const skills = yield* serviceOf({ layer, category: "raw", load: { allowed: "SAFE" } })
      expect((yield* skills.list()).map(({ category, withheld }) => [category, withheld])).toEqual([
        ["raw", false],
        ["raw", true]
      ])
      expect(codesOf(yield* skills.snapshot())).toEqual(["withheld"])
      expect((yield* Effect.flip(skills.readResource("constructor", "SKILL.md", { invoker: "model" })))._tag).toBe(
        "SkillNotFound"
      )
    })
  )

  it.scoped("holds to a file that is stricter than its index, for as long as it is", () =>
    Effect.gen(function* () {
      let file = skill("a", { category: "raw" })
      const skills = yield* serviceOf(
        providerLayer({
          name: "index",
          discover: () => Effect.succeed({ candidates: [{ ...skill("a"), locator: "a" }] }),
          get: () => Effect.sync(() => file),
          readResource: () => Effect.succeed(new Uint8Array(1))
        })
      )
      const shown = Effect.map(skills.list({ invoker: "model" }), namesOf)
      expect(yield* shown).toEqual(["a"])
      expect((yield* Effect.flip(skills.readResource("a", "x", { invoker: "model" })))._tag).toBe("SkillNotFound")
      expect(yield* shown).toEqual([])
      expect(yield* Effect.zipRight(skills.refresh, shown)).toEqual([])
      file = skill("a")
      expect(yield* Effect.zipRight(skills.refresh, shown)).toEqual(["a"])
    })
  )

  it.scoped("traces each call and each discovery", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(MemoryProvider.layer([skill("a")]))
      const base = yield* Effect.tracer
      const spans = new Set<string>()
      const span: Tracer.Tracer["span"] = (name, ...rest) => {
        spans.add(name)
        return base.span(name, ...rest)
      }
      yield* Effect.withTracer(skills.get("a"), Tracer.make({ span, context: base.context }))
      expect([...spans]).toEqual(["SkillService.get", "SkillService.askProvider"])
    })
  )
})
