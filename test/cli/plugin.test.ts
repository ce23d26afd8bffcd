import { join } from "node:path"
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

it("adds a plugin's skills with --plugin, and finds a shadowed one by its full name", () => {
  const top = tempTree({
    "own/tides/SKILL.md": skillMd("tides", "", "Ours."),
    "studio/.claude-plugin/plugin.json": JSON.stringify({ name: "studio", skills: ["./more"] }),
    "studio/skills/tides/SKILL.md": skillMd("tides", "", "Theirs."),
    "studio/more/kiln/SKILL.md": skillMd("kiln")
  })
  const json = (...args: Array<string>) =>
    JSON.parse(cli([...args, "--json", "--root", join(top, "own"), "--plugin", join(top, "studio")]).stdout)
  expect(json("list")).toMatchObject({
    skills: [{ name: "kiln", plugin: "studio" }, { name: "tides" }],
    shadowed: [{ name: "tides", plugin: "studio" }]
  })
  expect(json("show", "studio:tides").body).toBe("Theirs.")
})
