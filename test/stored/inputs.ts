// What the fixtures were made from. `write.ts` and the test share it, and it imports nothing of the library.
import { execFile } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { promisify } from "node:util"

export const FILES = {
  "skills/tides/SKILL.md": "---\nname: tides\ndescription: Tide tables.\n---\nRead references/ports.md.\n",
  "skills/tides/references/ports.md": "Brest, Cork and Århus.\n",
  "skills/tides/scripts/run.sh": "echo hi\n",
  "skills/risky/SKILL.md": "---\nname: risky\ndescription: A raw skill.\nmetadata:\n  category: raw\n---\nCareful.\n",
  "skills/deploy/SKILL.md":
    "---\nname: deploy\ndescription: Deploy a service.\ndisable-model-invocation: true\n---\nDeploy $ARGUMENTS now.\n",
  "harbour/.claude-plugin/plugin.json": '{ "name": "harbour" }\n',
  "harbour/skills/tides/SKILL.md":
    "---\nname: tides\ndescription: The harbour's tides.\n---\nAsk the harbour master.\n",
  "more/knots/SKILL.md": "---\nname: knots\ndescription: Tie knots.\n---\n# Bowline\n\nA loop.\n\n# Hitch\n\nA turn.\n"
}

export const writeInputs = (folder: string) => {
  for (const [path, text] of Object.entries(FILES)) {
    fs.mkdirSync(join(folder, path, ".."), { recursive: true })
    fs.writeFileSync(join(folder, path), text, { mode: path.endsWith(".sh") ? 0o755 : 0o644 })
  }
  return folder
}

// A cache is keyed by its source's address. These name no real place, and nothing ever connects to them.
export const PACKED_SITE = { url: "https://packed.invalid", token: "a-token", poll: false, retries: 0 } as const
export const PLAIN_SITE = {
  url: "https://plain.invalid",
  manifests: { skills: true, resources: true },
  poll: false,
  retries: 0
} as const
export const REPOSITORY = { git: "file:///absent/team.git", ref: "main", path: "skills", poll: false } as const

/** The skills that the conversation was held over: folders, a plugin, one with tools, and one that has an instance. */
export const conversationSkills = async (createSkills, weather, folder: string) => {
  const skills = await createSkills({
    roots: [join(folder, "skills"), join(folder, "more")],
    plugins: [join(folder, "harbour")],
    providers: [weather.layer()],
    watch: false
  })
  const notes = { name: "notes", description: "Keep notes.", body: "Write it down." }
  const first = await skills.register(notes)
  await skills.register(notes)
  await first.close()
  return skills
}

/** `list --json` with a configuration file, in a folder of the inputs. Every remote source that it names is down. */
export const listConfigured = async (bin: string, file: string, folder: string) => {
  const server = createServer((_, response) => response.writeHead(503).end())
  await once(server.listen(0, "127.0.0.1"), "listening")
  const host = `127.0.0.1:${server.address().port}`
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    NODE: process.execPath,
    TOKEN: "a-token",
    ORIGIN: `http://${host}`,
    DATABASE_URL: `postgres://reader@${host}/skills`
  }
  fs.copyFileSync(file, join(folder, "skills.json"))
  fs.writeFileSync(join(folder, "data.sqlite"), "")
  const args = [bin, "list", "--json", "--config", join(folder, "skills.json")]
  // An incomplete catalog has an exit code of its own, and is printed all the same.
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env }).catch((failure) => failure)
  server.close().closeAllConnections()
  if (stdout === "") throw new Error(stderr)
  const { skills, providers } = JSON.parse(stdout)
  return {
    skills: skills.map(({ name, provider, category }) => `${name}: ${category}, from ${provider}`),
    providers: providers.map(({ name, complete }) => `${name}: ${complete ? "read" : "down"}`)
  }
}
