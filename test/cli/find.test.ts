import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

const library = () =>
  tempTree({
    "tides/SKILL.md": skillMd("tides", "", "High water in any port."),
    "ports/SKILL.md": skillMd("ports"),
    "manual/SKILL.md": skillMd("manual", "disable-model-invocation: true", "A port.")
  })

it("ranks what a model may invoke, from one word or several", () => {
  const root = library()
  const names = (...args: Array<string>) =>
    JSON.parse(cli(["find", ...args, "--json", "--root", root]).stdout).map(({ name }: { name: string }) => name)
  expect(names("port")).toEqual(["ports", "tides"])
  expect(names("high", "water", "--limit", "1")).toEqual(["tides"])
  expect(cli(["find", "zebra", "--root", root])).toMatchObject({ status: 1, stdout: "", stderr: "No skill matches.\n" })
  expect(cli(["find", "port", "--limit", "0"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--limit takes a whole number")
  })
})

it("prints a catalog within its budget, and says what that cost", () => {
  const root = tempTree(
    Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`skill-${index}/SKILL.md`, skillMd(`skill-${index}`)]))
  )
  const { stdout, stderr } = cli(["prompt", "--root", root, "--budget", "300", "--format", "markdown"])
  expect(stdout.length).toBeLessThanOrEqual(300)
  expect([stdout, stderr]).toEqual([expect.stringContaining("find_skills"), expect.stringContaining("skills omitted")])
  expect(stdout).not.toContain("<")
})
