import { Effect, Layer } from "effect"
import { expect, it } from "vitest"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"

it.each(["roots", "extraRoots", "plugins"])("refuses a text for %s", async (key) => {
  const built = Effect.scoped(Layer.build(FileSystemProvider.layerNode({ [key]: "skills" })))
  await expect(Effect.runPromise(built)).rejects.toThrow(`"${key}" must be a list`)
})

it("refuses a misspelt option, which would have meant the default roots", async () => {
  const built = Effect.scoped(Layer.build(FileSystemProvider.layerNode({ root: ["skills"] } as never)))
  await expect(Effect.runPromise(built)).rejects.toThrow('Did you mean "roots"?')
})
