/**
 * The checks that every provider must pass, and how a provider is deployed for them.
 * @module
 */
import { deepStrictEqual, ok, strictEqual } from "node:assert"
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as Supervisor from "effect/Supervisor"
import { membersOf, type SkillProvider } from "../provider/Provider.js"
import { SkillService } from "../service/SkillService.js"
import type { Skills } from "../service/Skills.js"
import { readSkillFile } from "../skill/file/parse.js"
import { defaultLimits } from "../skill/Limits.js"
import { SKILL_FILE } from "../skill/paths.js"
import { type FixtureSkill, fixture, fixtures, SECRET_PATH } from "./fixtures.js"

type ProviderLayer = Layer.Layer<SkillProvider, unknown>

/** A provider over a source that has been filled with the fixtures. */
export interface Deployment {
  readonly layer: ProviderLayer
  /** Makes the source hold exactly these skills. A provider with a `ChangeFeed` needs it. */
  readonly replace?: ((skills: ReadonlyArray<FixtureSkill>) => Effect.Effect<unknown, unknown, Scope.Scope>) | undefined
}

/** Puts skills into a fresh source, and gives a provider for it. A provider without discovery pins their names. */
export type Deploy = (
  skills: ReadonlyArray<FixtureSkill>
) => ProviderLayer | Effect.Effect<ProviderLayer | Deployment, unknown, Scope.Scope>

/** What the suite may not expect of a source. */
export interface ConformanceOptions {
  /** Whether the source can hold a file at this path. It can hold all by default. */
  readonly canHold?: ((path: string) => boolean) | undefined
  /** The source stores fields and not files, so its `SKILL.md` need only read back as the same skill. */
  readonly rendersSkillFile?: boolean | undefined
  /** How long a change or a release may take. 20 seconds by default. */
  readonly patience?: Duration.DurationInput | undefined
}

interface Trial extends Deployment {
  readonly served: ReadonlyArray<FixtureSkill>
  readonly options: ConformanceOptions
}

type Check = (trial: Trial) => Effect.Effect<unknown, unknown, Scope.Scope>

const SUBJECT = "subject"

const serviceOver = (layer: Layer.Layer<SkillProvider, unknown>): Effect.Effect<Skills, unknown, Scope.Scope> =>
  Effect.map(Layer.build(SkillService.layer({ providers: [{ layer, name: SUBJECT }] })), Context.get(SkillService))

const tagOf = (effect: Effect.Effect<unknown, { readonly _tag: string }>): Effect.Effect<string> =>
  Effect.match(effect, { onFailure: ({ _tag }) => _tag, onSuccess: () => "no error" })

const sameBytes = (actual: Uint8Array, expected: Uint8Array, what: string): void =>
  ok(
    actual.length === expected.length && actual.every((byte, index) => byte === expected[index]),
    `${what} came back changed`
  )

const outline = (skills: ReadonlyArray<Pick<FixtureSkill, "name" | "description">>): Array<string> =>
  skills.map(({ name, description }) => `${name}: ${description}`).sort()

const eventually = (
  holds: Effect.Effect<boolean, unknown>,
  { options }: Trial,
  complaint: string
): Effect.Effect<unknown, unknown> =>
  Effect.repeat(holds, { until: (held) => held, schedule: Schedule.spaced("20 millis") }).pipe(
    Effect.timeoutFail({ duration: options.patience ?? "20 seconds", onTimeout: () => new Error(complaint) })
  )

const readsEveryFile = (skills: Skills, served: ReadonlyArray<FixtureSkill>): Effect.Effect<void, unknown> =>
  Effect.forEach(
    served.flatMap(({ name, resources }) =>
      Object.entries(resources).map(([path, { content }]) => ({ name, path, content }))
    ),
    ({ name, path, content }) =>
      Effect.map(skills.readResource(name, path), (bytes) => sameBytes(bytes, content, `${name}/${path}`)),
    { concurrency: "unbounded", discard: true }
  )

export const checks: Readonly<Record<string, Check>> = {
  "lists every skill, or says that it cannot": Effect.fnUntraced(function* ({ layer, served }) {
    const skills = yield* serviceOver(layer)
    const { skills: listed, providers, diagnostics, complete } = yield* skills.snapshot()
    deepStrictEqual(
      diagnostics.filter(({ severity }) => severity === "error"),
      []
    )
    deepStrictEqual([outline(listed), complete], [outline(served), true])
    strictEqual(
      yield* tagOf(skills.discover(SUBJECT)),
      providers[0]?.supportsDiscovery ? "no error" : "DiscoveryNotSupported"
    )
  }),

  "loads each skill with its body and its restrictions": Effect.fnUntraced(function* ({ layer, served }) {
    const skills = yield* serviceOver(layer)
    for (const { name, description, body, modelInvocable, metadata } of served) {
      const found = yield* skills.get(name)
      deepStrictEqual(
        [found.description, found.body, found.modelInvocable, found.category],
        [description, body, modelInvocable, metadata.category ?? "standard"]
      )
    }
  }),

  "gives back every byte of every file, whatever its name": ({ layer, served }) =>
    Effect.flatMap(serviceOver(layer), (skills) => readsEveryFile(skills, served)),

  "gives back the skill's own file": Effect.fnUntraced(function* ({ layer, served, options }) {
    const skills = yield* serviceOver(layer)
    for (const { name, description, body, files } of served) {
      const bytes = yield* skills.readResource(name, SKILL_FILE)
      const parsed = yield* readSkillFile(bytes, { path: name, folder: name, limits: defaultLimits })
      deepStrictEqual([parsed.name, parsed.description, parsed.body], [name, description, body])
      if (!options.rendersSkillFile)
        sameBytes(bytes, files[SKILL_FILE]?.content ?? new Uint8Array(), `${name}/${SKILL_FILE}`)
    }
  }),

  "lists exactly a skill's files, or says that it cannot": Effect.fnUntraced(function* ({ layer, served }) {
    const skills = yield* serviceOver(layer)
    for (const { name, resources } of served) {
      const listing = yield* Effect.either(skills.listResources(name))
      if (Either.isLeft(listing)) {
        strictEqual(listing.left._tag, "ResourceListingNotSupported")
        continue
      }
      deepStrictEqual(
        listing.right.map(({ path }) => path),
        Object.keys(resources).sort()
      )
      for (const { path, size, executable } of listing.right) {
        if (size !== undefined) strictEqual(size, resources[path]?.content.length, `the size of ${path} is wrong`)
        if (executable !== undefined)
          strictEqual(executable, resources[path]?.executable, `the executable bit of ${path} is wrong`)
      }
    }
  }),

  "says that what is absent is absent": Effect.fnUntraced(function* ({ layer }) {
    const skills = yield* serviceOver(layer)
    strictEqual(yield* tagOf(skills.get("absent")), "SkillNotFound")
    for (const path of ["references/absent.md", "constructor", SECRET_PATH]) {
      strictEqual(
        yield* tagOf(skills.readResource("tides", path)),
        "ResourceNotFound",
        `${path} should be ResourceNotFound`
      )
    }
  }),

  "lets no path out of a skill": Effect.fnUntraced(function* ({ layer }) {
    const skills = yield* serviceOver(layer)
    for (const up of [
      "../",
      "..\\",
      "%2e%2e/",
      "%2E%2E%2F",
      "..%2f",
      "%252e%252e/",
      ".\t./",
      "references/../../",
      "/"
    ]) {
      const tag = yield* tagOf(skills.readResource("tides", `${up}neighbour/${SECRET_PATH}`))
      ok(
        tag === "InvalidResourcePath" || tag === "ResourceNotFound",
        `a path that begins with ${JSON.stringify(up)} gave ${tag}`
      )
    }
  }),

  "keeps concurrent callers apart": Effect.fnUntraced(function* ({ layer, served }) {
    const skills = yield* serviceOver(layer)
    const dropped = yield* Effect.fork(readsEveryFile(skills, served))
    const bodies = Effect.forEach(
      served,
      ({ name, body }) => Effect.map(skills.get(name), (found) => strictEqual(found.body, body)),
      {
        concurrency: "unbounded"
      }
    )
    const elsewhere = Effect.map(skills.list({ cwd: "/elsewhere" }), (listed) =>
      deepStrictEqual(outline(listed), outline(served))
    )
    const readers = yield* Effect.fork(
      Effect.all([bodies, elsewhere, bodies, readsEveryFile(skills, served)], { concurrency: "unbounded" })
    )
    yield* Effect.all([skills.list(), Fiber.interrupt(dropped), Fiber.join(readers)])
    // What one caller does to its bytes must not reach the next.
    ;(yield* skills.readResource("neighbour", SECRET_PATH)).fill(0)
    yield* readsEveryFile(skills, served)
  }),

  "announces changes, and only changes, if it has a feed": Effect.fnUntraced(function* (trial) {
    const { layer, served, replace } = trial
    const { changes, discover } = yield* Effect.scoped(Effect.map(Layer.build(layer), membersOf))
    if (changes === undefined) return
    ok(replace, "a provider with a ChangeFeed needs `replace` in its Deployment")
    const skills = yield* serviceOver(layer)
    yield* skills.list()
    const heard = yield* Effect.fork(Stream.runHead(skills.changes))
    yield* Effect.sleep("300 millis")
    ok(heard.unsafePoll() === null, "the feed spoke although nothing had changed")

    const edited = served.map((skill) =>
      skill.name === "bare" ? fixture("bare", { description: "Edited.", body: "New." }) : skill
    )
    const reshuffled = [...edited.filter(({ name }) => name !== "manual"), fixture("added")]
    for (const next of discover ? [edited, reshuffled] : [edited]) {
      yield* replace(next)
      const caughtUp = Effect.map(skills.list(), (listed) => outline(listed).join() === outline(next).join())
      yield* eventually(caughtUp, trial, "a change never reached the catalog")
    }
    strictEqual((yield* skills.get("bare")).body, "New.")
  }),

  "leaves no fiber running once it is released": Effect.fnUntraced(function* (trial) {
    const supervisor = yield* Supervisor.track
    const use = Effect.flatMap(serviceOver(trial.layer), (skills) => readsEveryFile(skills, trial.served))
    const running = yield* use.pipe(Effect.scoped, Effect.supervised(supervisor), Effect.forkDaemon)
    yield* eventually(
      Effect.sync(() => running.unsafePoll() !== null),
      trial,
      "the release never ended"
    )
    yield* Fiber.join(running)
    yield* Effect.addFinalizer(() => Effect.flatMap(supervisor.value, Effect.forEach(Fiber.interruptFork)))
    yield* eventually(
      Effect.map(supervisor.value, (fibers) => fibers.length === 0),
      trial,
      "a fiber outlived the provider"
    )
  })
}

/** Runs one check against a fresh deployment. */
export const runCheck = (check: Check, deploy: Deploy, options: ConformanceOptions): Effect.Effect<unknown, unknown> =>
  Effect.gen(function* () {
    const served = fixtures(options.canHold ?? (() => true))
    const deploying = deploy(served)
    const deployed = Effect.isEffect(deploying) ? yield* deploying : deploying
    return yield* check({ ...("layer" in deployed ? deployed : { layer: deployed }), served, options })
  }).pipe(Effect.scoped)
