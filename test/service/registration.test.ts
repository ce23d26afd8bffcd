import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Stream } from "effect"
import { MemoryProvider, providerLayer, Rank } from "../../src/index.js"
import { childOf, codesOf, hold, namesOf, puppet, serviceOf, settle, skill } from "../support/service.js"

const saying = (body: string, options: MemoryProvider.Options = {}) =>
  MemoryProvider.layer([skill("a", { body })], options)

describe("precedence", () => {
  it.scoped("gives a name to the lower rank, then to the earlier provider, and reports the losers", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(saying("remote", { rank: Rank.remote }), saying("first"), saying("second"))
      const snapshot = yield* skills.snapshot()
      expect((yield* skills.get("A")).body).toBe("first")
      expect(snapshot.shadowed.map((each) => [each.provider, each.shadowedBy.provider])).toEqual([
        ["memory-3", "memory-2"],
        ["memory", "memory-2"]
      ])
      expect(codesOf(snapshot)).toEqual(["shadowed", "shadowed"])
    })
  )

  it.scoped("puts the host's word above the provider's", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(saying("own", { rank: 1 }), {
        layer: saying("host", { rank: 900 }),
        rank: 0,
        name: "memory"
      })
      expect(yield* skills.get("a")).toMatchObject({ body: "host", provider: "memory" })
    })
  )
})

describe("register", () => {
  it.scoped("lets the first of a name win, and the next take over when it is released", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(saying("explicit"))
      const body = Effect.map(skills.get("a"), (found) => found.body)
      const [first, second, third] = yield* Effect.forEach(["1", "2", "3"], (text) =>
        hold(skills.register(skill("a", { body: text })))
      )
      expect(yield* Effect.zipRight(second, body)).toBe("1")
      expect(yield* Effect.zipRight(first, body)).toBe("3")
      expect(yield* Effect.zipRight(third, body)).toBe("explicit")
    })
  )

  it.scoped("refuses an invalid skill, and says why", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf()
      const failure = yield* Effect.flip(skills.register(skill("Not A Name")))
      expect(failure).toMatchObject({ _tag: "InvalidSkill", message: expect.stringContaining("lowercase") })
      expect(yield* skills.list()).toEqual([])
    })
  )
})

describe("registerProvider", () => {
  it.scoped("runs a released provider's finalizers once, and ignores its late events", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      yield* Effect.scoped(
        Effect.gen(function* () {
          const skills = yield* serviceOf()
          const release = yield* hold(skills.registerProvider(source.layer))
          expect(namesOf(yield* skills.list())).toEqual(["a"])
          yield* release
          const after = yield* skills.snapshot()
          expect([after.skills, source.state.finalized, source.state.held.size]).toEqual([[], 1, 0])
          yield* source.change("late")
          expect(yield* skills.snapshot()).toBe(after)
        })
      )
      expect(source.state.finalized).toBe(1)
    })
  )

  it.scoped("answers a reader whose provider is released in mid-discovery", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf(MemoryProvider.layer([skill("b")]))
      const release = yield* hold(skills.registerProvider(source.layer))
      const pause = yield* source.pauseNext
      const reader = yield* Effect.fork(skills.list())
      yield* Effect.all([pause.entered, release])
      expect(namesOf(yield* Fiber.join(reader))).toEqual(["b"])
    })
  )

  it.scoped("leaves nothing registered or open when a Layer fails to build", () =>
    Effect.gen(function* () {
      let open = 0
      const broken = providerLayer(
        Effect.zipRight(
          Effect.acquireRelease(
            Effect.sync(() => open++),
            () => Effect.sync(() => open--)
          ),
          Effect.fail("no")
        )
      )
      const skills = yield* serviceOf()
      const before = yield* skills.snapshot()
      expect(yield* Effect.flip(skills.registerProvider(broken))).toBe("no")
      expect([open, yield* skills.snapshot()]).toEqual([0, before])

      const source = yield* puppet("source")
      expect(yield* Effect.flip(serviceOf(source.layer, broken))).toBe("no")
      expect([open, source.state.finalized]).toEqual([0, 1])
    })
  )

  it.scoped("can be interrupted while a Layer hangs", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const skills = yield* serviceOf()
      const fiber = yield* Effect.fork(skills.registerProvider(Layer.tap(source.layer, () => Effect.never)))
      yield* Effect.zipRight(settle, Fiber.interrupt(fiber))
      expect([source.state.finalized, yield* skills.list()]).toEqual([1, []])
    })
  )

  it.scoped("numbers a repeated default name, and refuses a repeated or reserved one", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(saying(""))
      const source = yield* puppet("source")
      expect(yield* skills.registerProvider(saying(""))).toBe("memory-2")
      for (const entry of [
        { layer: source.layer, name: "memory" },
        { layer: source.layer, name: "runtime" },
        saying("", { name: "runtime" })
      ]) {
        expect((yield* Effect.flip(skills.registerProvider(entry)))._tag).toBe("ProviderNameTaken")
      }
      expect(source.state.finalized).toBe(2)
    })
  )
})

describe("child services", () => {
  it.scoped("share nothing but their parent", () =>
    Effect.gen(function* () {
      const parent = yield* serviceOf(saying("parent", { rank: 0 }))
      const [left, right] = [yield* childOf(parent, saying("left", { rank: 999 })), yield* childOf(parent)]
      yield* Effect.all([left.register(skill("only-left")), right.register(skill("only-right"))])
      expect(namesOf(yield* left.list())).toEqual(["a", "only-left"])
      expect(namesOf(yield* right.list())).toEqual(["a", "only-right"])
      expect(namesOf(yield* parent.list())).toEqual(["a"])
      expect((yield* Effect.all([left.get("a"), right.get("a"), parent.get("a")])).map(({ body }) => body)).toEqual([
        "left",
        "parent",
        "parent"
      ])
    })
  )

  it.scoped("follow their parent's changes, from its cache", () =>
    Effect.gen(function* () {
      const source = yield* puppet("source", "a")
      const parent = yield* serviceOf(source.layer)
      const grandchild = yield* childOf(yield* childOf(parent))
      const first = yield* grandchild.snapshot()
      expect(yield* grandchild.snapshot()).toBe(first)
      const heard = yield* Effect.fork(Effect.flatten(Stream.runHead(grandchild.changes)))
      yield* Effect.zipRight(settle, source.change("b"))
      expect(yield* grandchild.snapshot()).toMatchObject({
        skills: [{ name: "b" }],
        revision: yield* Fiber.join(heard)
      })
      yield* parent.list()
      expect(source.state.discoveries).toBe(2)
    })
  )
})
