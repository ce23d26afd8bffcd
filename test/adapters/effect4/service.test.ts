import { writeFileSync } from "node:fs"
import { join } from "node:path"
import * as Cause from "effect-4/Cause"
import * as Context from "effect-4/Context"
import * as Data from "effect-4/Data"
import * as Deferred from "effect-4/Deferred"
import * as Duration from "effect-4/Duration"
import * as Effect from "effect-4/Effect"
import * as Exit from "effect-4/Exit"
import * as Fiber from "effect-4/Fiber"
import * as Layer from "effect-4/Layer"
import * as Logger from "effect-4/Logger"
import * as PubSub from "effect-4/PubSub"
import * as Scope from "effect-4/Scope"
import * as Stream from "effect-4/Stream"
import { describe, expect, it, vi } from "vitest"
import * as V4 from "../../../src/adapters/effect4/index.js"
import { layerNode } from "../../../src/adapters/effect4/sources/filesystem.js"
import * as V3 from "../../../src/index.js"
import { tempTree } from "../../support/files.js"
import { namesOf, pinned, plain, scoped } from "./support.js"

const { MemoryProvider, providerLayer, SkillService } = V4

const open = <E, R>(layer: Layer.Layer<V4.SkillService, E, R>) =>
  Effect.map(Layer.build(layer), Context.get(SkillService))

const over = (...providers: Array<V4.ProviderEntry<unknown>>) => open(SkillService.layer({ providers }))

const file = (name: string, body = "Body.") => `---\nname: ${name}\ndescription: About ${name}.\n---\n${body}\n`

class Greeting extends Context.Service<Greeting, string>()("test/Greeting") {}

describe("errors", () => {
  it("has a twin for each of the core's", () => {
    const errorsOf = (module: object) =>
      Object.entries(module).flatMap(([name, value]) => (value.prototype instanceof Error ? name : []))
    expect(errorsOf(V4).sort()).toEqual(errorsOf(V3).sort())
  })

  scoped("come out with their fields and message, and can be caught by tag and yielded again", function* () {
    const skills = yield* over(MemoryProvider.layer([plain("tides")]))
    const again = Effect.catchTag(skills.get("tide"), "SkillNotFound", (error) =>
      Effect.gen(function* () {
        return yield* error
      })
    )
    const error = yield* Effect.flip(again)
    expect(error).toBeInstanceOf(V4.SkillNotFound)
    expect(error).toMatchObject({ name: "SkillNotFound", suggestions: ["tides"] })
    expect(error.message).toBe(new V3.SkillNotFound({ skill: "tide", suggestions: ["tides"] }).message)
  })

  scoped("go in from a provider, and the core knows them from any other failure", function* () {
    const failing = (error: unknown) =>
      providerLayer({
        ...pinned("tides"),
        readResource: () => Effect.fail(error as V4.SkillAccessDenied)
      })
    const read = (error: unknown) =>
      Effect.flatMap(over(failing(error)), (skills) => Effect.flip(skills.readResource("tides", "a.md")))
    expect(yield* read(new V4.SkillAccessDenied({ reason: "the key has expired" }))).toMatchObject({
      _tag: "SkillAccessDenied",
      skill: "tides",
      provider: "of-tides"
    })
    expect(yield* read(new Error("no route"))).toMatchObject({
      _tag: "SkillUnavailable",
      reason: "no route",
      retryable: true
    })
  })

  scoped("of the host's own come back as the same object, and a mistake is a defect", function* () {
    const own = new (class extends Data.TaggedError("Own") {})()
    expect(yield* Effect.flip(over(providerLayer(Effect.fail(own))))).toBe(own)
    const skills = yield* over()
    expect(yield* Effect.flip(skills.registerProvider(providerLayer(Effect.fail(own))))).toBe(own)
    const exit = yield* Effect.exit(over({ layer: pinned("tides") as never }))
    expect(Exit.isFailure(exit) && Cause.squash(exit.cause)).toMatchObject({
      message: expect.stringContaining("a Layer")
    })
  })
})

describe("a provider's Layer", () => {
  scoped("has only the capabilities that it gives", function* () {
    const bare = Layer.succeed(V4.SkillProvider, pinned("bare"))
    const listing = Layer.succeed(V4.ResourceListing, { list: () => Effect.succeed([{ path: "a.md" }]) })
    const able = Layer.merge(Layer.succeed(V4.SkillProvider, pinned("able")), listing)
    // One that is merely in context is not the provider's.
    const skills = yield* Effect.provide(over(bare, able), listing)
    expect(yield* Effect.flip(skills.listResources("bare"))).toBeInstanceOf(V4.ResourceListingNotSupported)
    expect(yield* Effect.flip(skills.discover("of-bare"))).toBeInstanceOf(V4.DiscoveryNotSupported)
    expect(yield* skills.listResources("able")).toEqual([{ path: "a.md" }])
  })

  scoped("is built with the caller's services, and released once, with the Scope's Exit", function* () {
    const ends: Array<string> = []
    const layer = providerLayer(
      Effect.gen(function* () {
        yield* Effect.addFinalizer((exit) => Effect.sync(() => ends.push(exit._tag)))
        return pinned(yield* Greeting)
      })
    )
    const [outer, inner] = [yield* Scope.make(), yield* Scope.make()]
    const skills = yield* open(SkillService.layer({ providers: [layer] })).pipe(
      Effect.provideService(Greeting, "hello"),
      Scope.provide(outer)
    )
    yield* skills.registerProvider(layer).pipe(Effect.provideService(Greeting, "ahoy"), Scope.provide(inner))
    expect([namesOf(yield* skills.list()), ends]).toEqual([["ahoy", "hello"], []])
    yield* Scope.close(outer, Exit.fail("stop"))
    yield* Scope.close(inner, Exit.void)
    expect(ends).toEqual(["Failure", "Failure"])
    expect(Exit.hasDies(yield* Effect.exit(skills.list()))).toBe(true)
  })

  scoped("is released when its building is interrupted", function* () {
    const [started, released] = [yield* Deferred.make<void>(), vi.fn()]
    const layer = providerLayer(
      Effect.addFinalizer(() => Effect.sync(released)).pipe(
        Effect.andThen(Deferred.succeed(started, undefined)),
        Effect.andThen(Effect.never)
      )
    )
    const building = yield* Effect.forkChild(over(layer))
    yield* Deferred.await(started)
    yield* Fiber.interrupt(building)
    expect(released).toHaveBeenCalledOnce()
  })

  scoped("is interrupted with its caller, and by a timeout that is a Duration", function* () {
    const [started, stopped] = [yield* Deferred.make<void>(), yield* Deferred.make<void>()]
    const layer = providerLayer({
      ...pinned("slow"),
      readResource: () =>
        Deferred.succeed(started, undefined).pipe(
          Effect.andThen(Effect.never),
          Effect.onInterrupt(() => Deferred.succeed(stopped, undefined))
        )
    })
    const reading = yield* Effect.forkChild((yield* over({ layer, timeout: "1 hour" })).readResource("slow", "a.md"))
    yield* Deferred.await(started)
    yield* Fiber.interrupt(reading)
    yield* Deferred.await(stopped)

    const hasty = yield* over({ layer, timeout: Duration.millis(5) })
    expect((yield* Effect.flip(hasty.readResource("slow", "a.md"))).message).toContain("within 5ms")
  })

  scoped("gets one Scope for each cwd, and is heard from the moment that it is added", function* () {
    const [events, scopes, closed] = [yield* PubSub.unbounded<void>(), new Set<Scope.Scope>(), vi.fn()]
    const held = ["first"]
    const discover = Effect.fnUntraced(function* () {
      const scope = yield* Effect.scope
      if (!scopes.has(scope)) yield* Effect.addFinalizer(() => Effect.sync(closed))
      scopes.add(scope)
      return { candidates: held.map((name) => ({ ...plain(name), locator: name })) }
    })
    const skills = yield* over()
    yield* Effect.scoped(
      Effect.gen(function* () {
        const text = (name: string) => Effect.succeed(`${name} mentions barnacles`)
        yield* skills.registerProvider(
          providerLayer({ ...pinned("x"), discover, text, changes: Stream.fromPubSub(events) })
        )
        expect(namesOf(yield* skills.list())).toEqual(["first"])
        const next = yield* Effect.forkChild(Stream.runHead(skills.changes), { startImmediately: true })
        held.push("second")
        yield* PubSub.publish(events, undefined)
        yield* Fiber.join(next)
        expect(namesOf(yield* skills.search("barnacles")).sort()).toEqual(["first", "second"])
        expect([scopes.size, closed.mock.calls.length]).toEqual([1, 0])
      })
    )
    expect(closed).toHaveBeenCalledOnce()
  })
})

describe("the library's providers", () => {
  /** A host's provider that passes every call on, as one that adds a cache or a log would. */
  const wrapping = (inner: Layer.Layer<V4.SkillProvider>) =>
    providerLayer(
      Effect.map(Layer.build(inner), (output) => ({
        ...Context.get(output, V4.SkillProvider),
        discover: Context.getUnsafe(output, V4.SkillDiscovery).discover,
        listResources: Context.getUnsafe(output, V4.ResourceListing).list,
        changes: Context.getOrUndefined(output, V4.ChangeFeed)?.changes,
        text: Context.getOrUndefined(output, V4.SkillText)?.text
      }))
    )

  for (const [how, wrap] of [
    ["as they are", (layer: Layer.Layer<V4.SkillProvider>) => layer],
    ["inside a host's own", wrapping]
  ] as const)
    scoped(`follow a folder and keep its secrets from a model, ${how}`, function* () {
      const root = tempTree({ "tides/SKILL.md": file("tides"), "tides/.env": "KEY=1", "tides/a.md": "A" })
      const skills = yield* over(wrap(layerNode({ roots: [root] })))
      expect((yield* skills.readResource("tides", ".env")).length).toBe(5)
      expect(Exit.hasFails(yield* Effect.exit(skills.readResource("tides", ".env", { invoker: "model" })))).toBe(true)
      expect(yield* skills.listResources("tides", { invoker: "model" })).toMatchObject([{ path: "a.md" }])

      const found = skills.changes.pipe(
        Stream.mapEffect(() => skills.search("barnacles")),
        Stream.filter((hits) => hits.length > 0),
        Stream.runHead
      )
      const following = yield* Effect.forkChild(found, { startImmediately: true })
      writeFileSync(join(root, "tides/SKILL.md"), file("tides", "Barnacles."))
      yield* Fiber.join(following)
    })

  scoped("read a store of files with the Layer's services, and know its errors", function* () {
    const released = vi.fn()
    const layer = V4.filesProvider({
      list: Greeting.useSync((name) => [`${name}/SKILL.md`, `${name}/secret.md`]),
      read: Effect.fnUntraced(function* (path: string) {
        yield* Effect.addFinalizer(() => Effect.sync(released))
        if (path.endsWith("secret.md")) return yield* new V4.SkillAccessDenied({ reason: "no key" })
        return file(yield* Greeting)
      }),
      changes: Stream.never,
      poll: Duration.hours(1)
    })
    const skills = yield* over(Layer.provide(layer, Layer.succeed(Greeting, "hello")))
    expect((yield* skills.get("hello")).body).toContain("Body.")
    expect(released).toHaveBeenCalled()
    expect(yield* Effect.flip(skills.readResource("hello", "secret.md"))).toBeInstanceOf(V4.SkillAccessDenied)
    expect((yield* V4.parseSkill(file("tides"))).skill?.name).toBe("tides")
  })
})

scoped("a child lays its skills over its parent's, and inherits its logs and models", function* () {
  const used = yield* Deferred.make<V4.UsageEvent>()
  const embed = vi.fn((texts: ReadonlyArray<string>) => Effect.succeed(texts.map(() => [1, 0])))
  const parent = yield* over(MemoryProvider.layer([plain("tide-a")])).pipe(
    Effect.provideService(V4.UsageLog, { record: (event) => Effect.asVoid(Deferred.succeed(used, event)) }),
    Effect.provideService(V4.Embedder, { id: "flat", embed, timeout: Duration.minutes(1) }),
    Effect.provideService(V4.Reranker, { rerank: () => Effect.succeed(["tide-b", "tide-a"]) })
  )
  const layer = SkillService.layerChild({ name: "acme", providers: [MemoryProvider.layer([plain("tide-b")])] })
  const child = yield* Effect.provideService(open(layer), SkillService, parent)
  expect(namesOf(yield* child.search("tide"))).toEqual(["tide-b", "tide-a"])
  expect(embed).toHaveBeenCalled()
  expect(yield* Deferred.await(used)).toMatchObject({ type: "search", tenant: "acme" })
  yield* parent.refresh
  yield* parent.assertSecured()
  expect(namesOf((yield* parent.snapshot()).skills)).toEqual(["tide-a"])
})

describe("the library's log lines", () => {
  const outage = Effect.scoped(
    Effect.flatMap(
      over(providerLayer({ ...pinned("x"), discover: () => Effect.fail(new V4.SkillUnavailable({ reason: "down" })) })),
      (skills) => skills.list()
    )
  )

  it("reach the caller's logger", async () => {
    const lines: Array<unknown> = []
    const logger = Logger.map(Logger.formatStructured, (line) => lines.push(line))
    await Effect.runPromise(outage.pipe(Effect.annotateLogs("request", 7), Effect.provide(Logger.layer([logger]))))
    expect(lines).toMatchObject([{ level: "WARN", annotations: { request: 7, event: expect.any(String) } }])
  })

  it("go to stderr under the default logger", async () => {
    const [out, err] = [vi.spyOn(console, "log"), vi.spyOn(console, "error").mockImplementation(() => {})]
    await Effect.runPromise(outage)
    expect([out.mock.calls.length, err.mock.calls.length]).toEqual([0, 1])
  })
})
