import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { Layer } from "effect"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"

/** Both Layers, for `describe.each`: they must pass the same tests. */
export const layers = [
  ["layerNode", FileSystemProvider.layerNode],
  [
    "layer",
    (options?: FileSystemProvider.Options) => Layer.provide(FileSystemProvider.layer(options), NodeFileSystem.layer)
  ]
] as const
