import { createContext, runInContext } from "node:vm"
import { deflateRawSync, gzipSync } from "node:zlib"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { build } from "esbuild"
import { decompress } from "../src/archive/zlib.edge.js"
import { own, tarGzOf } from "./archive/archives.js"
import { serve, wellKnown } from "./sources/http/site.js"

const contents = `
  export * as core from "effect-skills"
  export * as http from "effect-skills/http"
  export * as promise from "effect-skills/promise"
  export * as aiSdk from "effect-skills/ai-sdk"
  export * as weather from "effect-skills/builtins/weather"`

const WEB = `fetch Headers Request Response URL URLSearchParams AbortController Blob ReadableStream WritableStream
  TransformStream DecompressionStream TextEncoder TextDecoder Uint8Array ArrayBuffer crypto performance console
  setTimeout clearTimeout setInterval clearInterval queueMicrotask structuredClone`.split(/\s+/)

it("bundles the adapter for @effect/ai with no Node module, though it can evaluate skills on Node", async () => {
  const { metafile } = await build({
    stdin: { contents: 'export * from "effect-skills/effect-ai"', resolveDir: "." },
    bundle: true,
    write: false,
    metafile: true,
    platform: "neutral",
    conditions: ["worker"],
    mainFields: ["module", "main"],
    external: ["effect", "@effect/*"]
  })
  expect(Object.keys(metafile.inputs)).toContain("dist/authoring/eval/evaluate.edge.js")
})

it.scopedLive("bundles for a worker with no Node module, and reads a site with the web's globals alone", () =>
  Effect.gen(function* () {
    const site = yield* serve(wellKnown({ tides: yield* Effect.promise(() => tarGzOf([own, ["a.md", "A"]])) }))
    yield* Effect.promise(async () => {
      const { outputFiles, metafile } = await build({
        stdin: { contents, resolveDir: "." },
        bundle: true,
        write: false,
        metafile: true,
        platform: "neutral",
        conditions: ["worker"],
        mainFields: ["module", "main"],
        globalName: "bundle",
        format: "iife",
        external: ["ai"]
      })
      const imported = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path))
      expect(new Set(imported)).toEqual(new Set(["ai"]))
      expect(Object.keys(metafile.inputs).filter((path) => /undici|nodeDisk/.test(path))).toEqual([])

      const globals = createContext({
        ...Object.fromEntries(WEB.map((name) => [name, globalThis[name]])),
        require: () => ({ ToolLoopAgent: class {} })
      })
      // Made inside, since options must be plain objects of the bundle's own realm.
      const open = runInContext(
        `${outputFiles[0].text}; (json) => bundle.promise.createSkills(JSON.parse(json))`,
        globals
      )
      const skills = await open(JSON.stringify({ urls: [{ url: site.url, cache: true }], watch: false }))
      expect(Buffer.from(await skills.readResource("tides", "a.md")).toString()).toBe("A")
      await skills.close()
      await expect(open('{"roots": ["skills"]}')).rejects.toMatchObject({ _tag: "InvalidOptions" })

      const embedded = await runInContext(
        `const files = { "./kiln/SKILL.md": "---\\ndescription: Fire it.\\n---\\nSlowly." }
        const store = bundle.promise.filesProvider({ list: () => Object.keys(files), read: (path) => files[path] })
        bundle.promise.createSkills({ providers: [store] })`,
        globals
      )
      expect((await embedded.get("kiln")).body).toBe("Slowly.")
      await embedded.close()
    })
  })
)

it.live("decompresses without Node, under a cap, and notices a stream that is cut", () =>
  Effect.gen(function* () {
    const bytes = new Uint8Array(100_000)
    expect((yield* decompress("inflateRaw", deflateRawSync(bytes), bytes.length)).length).toBe(bytes.length)
    expect(yield* Effect.flip(decompress("gunzip", gzipSync(bytes), bytes.length - 1))).toBe("too large")
    expect(yield* Effect.flip(decompress("gunzip", gzipSync(bytes).subarray(0, -9), bytes.length))).toBe("damaged")
  })
)
