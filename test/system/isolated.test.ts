import { execFile } from "node:child_process"
import { once } from "node:events"
import { symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { build } from "esbuild"
import { expect, it } from "vitest"
import { runIsolated } from "../../src/system/isolated.js"
import { lines, makePdf } from "../builtins/pdfs.js"
import { nextChild, serve } from "../builtins/standard.js"
import { tempTree } from "../support/files.js"

const job = { packages: {}, input: undefined, memoryMiB: 256 }
const failure = (effect: Effect.Effect<unknown, unknown>) => Effect.runPromise(Effect.flip(effect))

it("ends a busy job when it is interrupted", async () => {
  const { origin, server } = await serve((_, response) => response.end())
  const [started, running] = [nextChild(), once(server, "request")]
  const run = async (_: unknown, url: string) => {
    await fetch(url)
    for (;;);
  }
  const fiber = Effect.runFork(runIsolated({ ...job, run, input: origin }))
  await running
  await Effect.runPromise(Fiber.interrupt(fiber))
  expect((await started).signalCode).toBe("SIGKILL")
})

it("caps memory outside the heap too", async () => {
  const run = () => {
    const held = Buffer.alloc(300 * 2 ** 20, 1)
    while (held[0] === 1);
  }
  expect(await failure(runIsolated({ ...job, run }))).toMatchObject({ reason: "OutOfMemory" })
})

it("reports a job that throws or exits", async () => {
  expect(await failure(runIsolated({ ...job, run: () => Promise.reject(new Error("no")) }))).toMatchObject({
    reason: "Crashed",
    message: "its parser failed (no)"
  })
  expect(await failure(runIsolated({ ...job, run: () => process.exit(3) }))).toMatchObject({
    message: expect.stringContaining("exit code 3")
  })
})

it("works from a minified bundle, where a missing peer is named", async () => {
  const { origin } = await serve((_, response) => response.end("<html><h1>Page</h1>"))
  const root = tempTree()
  const contents = `
    import { createSkills } from "./src/adapters/promise/index.ts"
    const pdf = await import("./src/builtins/pdf-extraction/index.ts")
    const browser = await import("./src/builtins/agent-browser/index.ts")
    const skills = await createSkills({ providers: [pdf.layer(), browser.layer({ allow: ["127.0.0.1"] })] })
    const show = (call) => call.then(JSON.stringify, (error) => error.message).then(console.log)
    await show(skills.callTool("pdf-extraction", "extract_text", { base64: "${makePdf([lines("Text")]).toString("base64")}" }))
    await show(skills.callTool("agent-browser", "read_page", { url: "${origin}" }))
    await skills.close()`
  await build({
    stdin: { contents, resolveDir: "." },
    outdir: root,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    target: "node20"
  })
  const run = async () => (await promisify(execFile)(process.execPath, [`${root}/stdin.mjs`], { env: {} })).stdout
  expect(await run()).toMatch(/"unpdf" is missing.*\n.*"linkedom" is missing/)
  symlinkSync(resolve("node_modules"), `${root}/node_modules`)
  expect(await run()).toMatch(/"text":"Text".*\n.*"content":"# Page"/)
})
