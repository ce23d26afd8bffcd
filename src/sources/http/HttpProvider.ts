import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import type { HttpClient } from "@effect/platform/HttpClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { providerLayer, type SkillProvider } from "../../provider/Provider.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { makeMembers } from "./members.js"
import type { Options } from "./options.js"
import { settingsOf } from "./settings.js"

export type { Options }

/** Skills on a static site, through the host's `HttpClient`, which must not follow redirects itself. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions, HttpClient> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))

/** Skills on a static site, through the global `fetch`. */
export const layerFetch = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  Layer.provide(layer(options), FetchHttpClient.layer)
