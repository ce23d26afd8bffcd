import { spawnSync } from "node:child_process"
import { describe, expect, it } from "vitest"
import { binPath } from "../support/cli.js"
import { skillMd, tempTree } from "../support/files.js"

const hasScript = spawnSync("script", ["--version"], { encoding: "utf8" }).stdout?.includes("util-linux")

const onTerminal = (words, env = {}) =>
  spawnSync("script", ["-qec", `stty cols 30; "$NODE" "$BIN" ${words} --root .`, "/dev/null"], {
    cwd: tempTree({
      "tides/SKILL.md": skillMd("tides").replace("About tides.", "Predicts the tides of any port."),
      "tides/a.txt": "one\r\n\u001B[2Jtwo",
      "tides/a.bin": new Uint8Array([0, 27])
    }),
    env: { PATH: process.env.PATH, TERM: "xterm", NODE: process.execPath, BIN: binPath, ...env },
    encoding: "utf8"
  }).stdout

describe.runIf(hasScript)("on a terminal", () => {
  it("fits the width, in colour unless NO_COLOR is set", () => {
    expect(onTerminal("list")).toContain("\u001B[1mNAME")
    expect(onTerminal("list", { NO_COLOR: "1" })).toBe("NAME   DESCRIPTION\r\ntides  Predicts the tides of …\r\n")
  })

  it("reads text without its control characters, and refuses what is not text", () => {
    expect(onTerminal("read tides a.txt")).toBe("one\r\n\uFFFD[2Jtwo")
    expect(onTerminal("read tides a.bin")).toContain("Redirect it")
  })
})
