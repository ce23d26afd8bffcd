import type { CommandExecutor } from "@effect/platform/CommandExecutor"
import * as NodeCommandExecutor from "@effect/platform-node/NodeCommandExecutor"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { providerLayer, type SkillProvider } from "../../provider/Provider.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { makeMembers } from "./members.js"
import type { Options } from "./options.js"
import { settingsOf } from "./settings.js"

export type { Options }

/** Skills in a git repository, fetched by the system's `git` through the host's `CommandExecutor`. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions, CommandExecutor> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))

/** Skills in a git repository, fetched by the system's `git` as a child of this Node process. */
export const layerNode = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  Layer.provide(layer(options), Layer.provide(NodeCommandExecutor.layer, NodeFileSystem.layer))
