import { spawnSync } from "node:child_process"

/**
 * Whether tests that need a program can run, for `describe.runIf`. Where it is absent this prints what to install,
 * and under `CI=true` it throws, so that no skipped test passes for a green one.
 */
export const required = (name: string, isPresent: boolean, install: string) => {
  if (isPresent) return true
  const message = `${name} was not found. Install it with: ${install}`
  if (process.env.CI === "true") throw new Error(message)
  process.stderr.write(`Skipping tests: ${message}\n`)
  return false
}

/** `required`, for a program on the PATH that answers `--version`. */
export const requiredProgram = (program: string, debianPackage = program) =>
  required(program, spawnSync(program, ["--version"]).status === 0, `apt-get install ${debianPackage}`)
