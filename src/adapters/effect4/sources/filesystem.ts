/**
 * `effect-skills-v4/filesystem`: skills in folders, followed as they change.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/filesystem/FileSystemProvider.js"
import type { FileSystemOptions as Options } from "../data.js"

import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * Skills in folders, read with Node's own calls.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as FileSystemProvider from "effect-skills-v4/filesystem"
 *
 * const provider = FileSystemProvider.layerNode({ roots: ["./skills"] })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerNode = (options?: Options): Layer.Layer<SkillProvider> =>
  layerFromCore(Core.layerNode(optionsToCore(options)))
