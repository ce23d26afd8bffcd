import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type { SkillProvider } from "../../provider/Provider.js"
import { providerLayer } from "../../provider/providerLayer.js"
import { makeMembers } from "./members.js"
import { nodeDisk } from "./nodeDisk.js"
import type { Options } from "./Options.js"
import { platformDisk } from "./platformDisk.js"

export type { Options }

/** Skills in folders, read through the platform's `FileSystem`: for Bun, or a test double. */
export const layer = (options: Options = {}): Layer.Layer<SkillProvider, never, FileSystem> =>
  providerLayer(Effect.flatMap(FileSystem, (fs) => makeMembers(platformDisk(fs), options)))

/** Skills in folders, read with Node's own calls. The same results as `layer`, sooner. */
export const layerNode = (options: Options = {}): Layer.Layer<SkillProvider> =>
  providerLayer(makeMembers(nodeDisk, options))
