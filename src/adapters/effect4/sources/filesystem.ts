/**
 * `effect-skills-v4/filesystem`: skills in folders, followed as they change.
 *
 * @example
 * ```ts
 * SkillService.layer({ providers: [layerNode({ roots: ["./skills"] })] })
 * ```
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/filesystem/FileSystemProvider.js"
import type { FileSystemOptions as Options } from "../data.js"

import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/** Skills in folders, read with Node's own calls. */
export const layerNode = (options?: Options): Layer.Layer<SkillProvider> =>
  layerFromCore(Core.layerNode(optionsToCore(options)))
