/**
 * Skills in folders, followed as they change.
 * @module
 */

import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { checkOptions } from "../../internal/options.js"
import { providerLayer, type SkillProvider } from "../../provider/Provider.js"
import { expandHome } from "../../system/paths.js"
import type { Disk } from "./Disk.js"
import { makeMembers } from "./members.js"
import { nodeDisk } from "./nodeDisk.js"
import { type Options, optionRules } from "./Options.js"
import { platformDisk } from "./platformDisk.js"

export type { Options }

const checked = (disk: Disk, options: Options): ReturnType<typeof makeMembers> =>
  Effect.suspend(() => {
    checkOptions("FileSystemProvider", options, optionRules)
    const [roots, extraRoots, plugins] = [options.roots, options.extraRoots, options.plugins].map((paths) =>
      paths?.map((path) => expandHome(path, options.home))
    )
    return makeMembers(disk, { ...options, roots, extraRoots, plugins })
  })

/** Skills in folders, read through the platform's `FileSystem`: for Bun, or a test double. */
export const layer = (options: Options = {}): Layer.Layer<SkillProvider, never, FileSystem> =>
  providerLayer(Effect.flatMap(FileSystem, (fs) => checked(platformDisk(fs), options)))

/** Skills in folders, read with Node's own calls. The same results as `layer`, sooner. */
export const layerNode = (options: Options = {}): Layer.Layer<SkillProvider> =>
  providerLayer(checked(nodeDisk, options))
