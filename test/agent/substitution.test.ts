import { expect, it } from "vitest"
import { skillMd, tempTree } from "../support/files.js"
import { clientOf, talk } from "./support.js"

const chatWith = async (tree, sources) => {
  const top = tempTree(tree)
  return { top, ...(await talk(await clientOf([], sources(top)), { substitute: true })) }
}

it.each(["port to-port day", "[port, to-port, day]", "\n  - name: port\n  - name: to-port\n  - name: day"])(
  "fills in the arguments that are declared as %j",
  async (names) => {
    const body = "$port-$to-port [$day] $ports $HOME \\$HOME \\$port"
    const tree = { "a/SKILL.md": skillMd("a", `arguments: ${names}`, body) }
    const { invoke } = await chatWith(tree, (top) => ({ roots: [top] }))
    expect(await invoke('/a $day "St Ives"')).toContain("$day-St Ives [] $ports $HOME \\$HOME $port")
  }
)

it("fills in the plugin's folder for a plugin's skill, and tells the model that it can read there", async () => {
  const body = `$\{CLAUDE_PLUGIN_ROOT}/a.md $CLAUDE_PLUGIN_ROOT/b $\{PLUGIN_ROOT}/c $\{CLAUDE_PLUGIN_DATA}`
  const { top, say } = await chatWith(
    {
      "sea/skills/a/SKILL.md": skillMd("a", "", body),
      "sea/a.md": "Shared.",
      "own/b/SKILL.md": skillMd("b", "", body)
    },
    (top) => ({ roots: [`${top}/own`], plugins: [`${top}/sea`] })
  )
  const loaded = await say("load_skill", { name: "a" })
  expect(loaded).toContain(`${top}/sea/a.md ${top}/sea/b ${top}/sea/c $\{CLAUDE_PLUGIN_DATA}`)
  expect(loaded).toContain("It shares files with its plugin")
  expect(await say("read_skill_resource", { name: "a", path: `${top}/sea/a.md` })).toContain("Shared.")
  expect(await say("load_skill", { name: "b" })).toContain(body)
})
