/**
 * Skills in folders, followed as they change.
 * @module
 */

import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { checkOptions } from "../../internal/options.js"
import { type ProviderMembers, providerLayer, type SkillProvider } from "../../provider/Provider.js"
import type { Disk } from "./Disk.js"
import { nodeDisk } from "./nodeDisk.js"
import { type Options, optionRules } from "./Options.js"
import { openFolders } from "./open.js"
import { platformDisk } from "./platformDisk.js"

export type { Options }

const checked = (disk: Disk, options: Options): Effect.Effect<ProviderMembers, never, Scope.Scope> =>
  Effect.suspend(() => {
    checkOptions("FileSystemProvider", options, optionRules)
    return Effect.map(openFolders(disk, options), ([members]) => members)
  })

/** Skills in folders, read through the platform's `FileSystem`: for Bun, or a test double. */
export const layer = (options: Options = {}): Layer.Layer<SkillProvider, never, FileSystem> =>
  providerLayer(Effect.flatMap(FileSystem, (fs) => checked(platformDisk(fs), options)))

/**
 * Skills in folders, read with Node's own calls. The same results as `layer`, sooner.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as FileSystemProvider from "effect-skills/filesystem"
 *
 * const provider = FileSystemProvider.layerNode({ roots: ["./skills"] })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerNode = (options: Options = {}): Layer.Layer<SkillProvider> =>
  providerLayer(checked(nodeDisk, options))
