// A coding host that honours three keys of Claude Code's skills. Run with: npx tsx examples/coding-host.ts
import { Console, Effect, Option, Schema } from "effect"
import { Approver, type Loading, makeConversation, type SkillDescriptor, SkillService, SkillTool } from "effect-skills"
import * as FileSystemProvider from "effect-skills/filesystem"

const git = SkillTool.make({
  name: "git",
  description: "Run git in the project.",
  parameters: Schema.Struct({ subcommand: Schema.String }),
  result: Schema.String,
  handler: ({ subcommand }) => Effect.succeed(`(the output of git ${subcommand})`)
})

const SkillsLive = SkillService.layer({
  providers: [FileSystemProvider.layerNode({ roots: ["examples/coding-skills"] })],
  hostTools: {
    tools: [git],
    policy: {
      // `allowed-tools` grants nothing by itself. This host trusts its own folder, so there it spares the question.
      git: ({ subcommand }, { loaded = [] }) =>
        loaded.some(({ allowedTools }) => allowedTools?.includes(`git(${subcommand})`)) ? "SAFE" : "REQUIRES_HITL"
    }
  }
})

// `paths` offers a skill only while a matching file is open. This host knows patterns such as **/*.sql, and no others.
const openFiles = new Set<string>()
const readPaths = Schema.decodeUnknownOption(Schema.ArrayEnsure(Schema.String))
const fitsOpenFiles = ({ frontmatter }: SkillDescriptor): boolean =>
  Option.match(readPaths(frontmatter.paths), {
    onNone: () => true,
    onSome: (patterns) =>
      [...openFiles].some((file) => patterns.some((each) => file.endsWith(each.replace("**/*", ""))))
  })

// `context: fork` runs the skill in a conversation of its own, and gives the first one only the answer.
const forking =
  (subagent: (skill: string) => Effect.Effect<string>) =>
  ({ skill, isReplay }: Loading): Effect.Effect<string | undefined> => {
    if (skill.frontmatter.context !== "fork") return Effect.succeed(undefined)
    return isReplay ? Effect.succeed("It has run already.") : subagent(skill.name)
  }

const program = Effect.gen(function* () {
  const skills = yield* SkillService
  // A real subagent would give `catalog` and `tools` to a model. This one makes the two calls that a model might.
  const subagent = (skill: string): Effect.Effect<string> =>
    Effect.gen(function* () {
      const forked = yield* makeConversation({ preload: [skill] })
      const results = yield* Effect.forEach(["diff", "push"], (subcommand) => forked.call("git", { subcommand }))
      return results.map(({ isError }) => (isError ? "refused" : "ran")).join(", ")
    }).pipe(Effect.provideService(SkillService, skills))

  const conversation = yield* makeConversation({ filter: fitsOpenFiles, onLoad: forking(subagent) })
  const offersMigrations = Effect.map(conversation.catalog, ({ text }) => text.includes("migrations"))
  yield* Console.log(`migrations offered: ${yield* offersMigrations}`)
  openFiles.add("db/0042-orders.sql")
  yield* Console.log(`with a .sql file open: ${yield* offersMigrations}`)
  yield* Console.log(`/review answers: ${yield* conversation.invoke("/review")}`)
})

await Effect.runPromise(Effect.provide(program, [SkillsLive, Approver.layerCallback(() => false)]))
