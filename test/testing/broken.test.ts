import { posix } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import {
  type ProviderMembers,
  providerLayer,
  ResourceNotFound,
  SkillNotFound,
  SkillUnavailable
} from "../../src/index.js"
import { checks, runCheck } from "../../src/testing/checks.js"
import type { FixtureSkill } from "../../src/testing/index.js"

const sound = (skills: ReadonlyArray<FixtureSkill>): ProviderMembers => {
  const byName = new Map(
    skills.map((skill) => [skill.name, { ...skill, category: skill.metadata.category as "raw" | undefined }])
  )
  const get = (name: string) =>
    Effect.mapError(Effect.fromNullable(byName.get(name)), () => new SkillNotFound({ skill: name }))
  return {
    name: "sound",
    get,
    discover: () =>
      Effect.succeed({ candidates: [...byName.values()].map((skill) => ({ ...skill, locator: skill.name })) }),
    listResources: (name) => Effect.map(get(name), ({ resources }) => Object.keys(resources).map((path) => ({ path }))),
    readResource: (name, path) =>
      Effect.flatMap(get(name), ({ files }) =>
        Object.hasOwn(files, path) ? Effect.succeed(files[path].content.slice()) : new ResourceNotFound({ path })
      )
  }
}

type Flaw = (members: ProviderMembers) => Partial<ProviderMembers> | Effect.Effect<Partial<ProviderMembers>>

const failedChecks = (flaw: Flaw, patience?: number) => {
  const deploy = (skills: ReadonlyArray<FixtureSkill>) => {
    const members = sound(skills)
    const build = Effect.suspend(() => {
      const flawed = flaw(members)
      return Effect.isEffect(flawed) ? flawed : Effect.succeed(flawed)
    })
    return Effect.succeed({
      layer: providerLayer(Effect.map(build, (changed) => ({ ...members, ...changed }))),
      replace: () => Effect.void
    })
  }
  return Effect.filter(Object.keys(checks), (name) =>
    Effect.map(Effect.exit(runCheck(checks[name], deploy, { patience })), ({ _tag }) => _tag === "Failure")
  )
}

const flaws: Array<[string, string, Flaw]> = [
  ["answers [] where it cannot list files", "lists exactly", () => ({ listResources: () => Effect.succeed([]) })],
  [
    "answers [] where it cannot list skills",
    "lists every skill",
    () => ({ discover: () => Effect.succeed({ candidates: [] }) })
  ],
  [
    "reads files as text",
    "every byte",
    ({ readResource }) => ({
      readResource: (...args) =>
        Effect.map(readResource(...args), (bytes) => Buffer.from(Buffer.from(bytes).toString()))
    })
  ],
  [
    "decodes %20",
    "every byte",
    ({ readResource }) => ({ readResource: (name, path) => readResource(name, path.replaceAll("%20", " ")) })
  ],
  [
    "follows an encoded ..",
    "no path out",
    ({ readResource }) => ({
      readResource: (name, path) => {
        const [skill, ...rest] = posix.join(name, path.replaceAll("%2e", ".")).split("/")
        return readResource(skill, rest.join("/"))
      }
    })
  ],
  [
    "calls an absent file an outage",
    "absent is absent",
    ({ readResource }) => ({
      readResource: (...args) => Effect.mapError(readResource(...args), () => new SkillUnavailable({ reason: "404" }))
    })
  ],
  [
    "hands every caller the same buffer",
    "concurrent callers",
    ({ readResource }) =>
      Effect.map(
        Effect.cachedFunction((key: string) => readResource(...(JSON.parse(key) as [string, string]))),
        (read) => ({ readResource: (...args) => read(JSON.stringify(args)) })
      )
  ],
  ["has a feed that never speaks", "announces changes", () => ({ changes: Stream.never })],
  ["has a feed that always speaks", "announces changes", () => ({ changes: Stream.tick("50 millis") })],
  ["leaks a fiber", "no fiber running", () => Effect.as(Effect.forkDaemon(Effect.interruptible(Effect.never)), {})]
]

it.live("passes a sound provider", () =>
  Effect.map(
    failedChecks(() => ({})),
    (failed) => expect(failed).toEqual([])
  )
)

for (const [flaw, check, make] of flaws) {
  it.live(`fails a provider that ${flaw}`, () =>
    Effect.map(failedChecks(make, 500), (failed) => expect(failed).toContainEqual(expect.stringContaining(check)))
  )
}
