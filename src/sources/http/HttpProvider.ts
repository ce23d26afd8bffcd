import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import type { HttpClient } from "@effect/platform/HttpClient"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SkillProvider } from "../../provider/Provider.js"
import { providerLayer } from "../../provider/providerLayer.js"
import { makeMembers } from "./members.js"
import { Options } from "./options.js"
import { InvalidHttpOptions, settingsOf } from "./settings.js"

export { InvalidHttpOptions, Options }

/** Skills on a static site, through the host's `HttpClient`, which must not follow redirects itself. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidHttpOptions, HttpClient> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))

/** Skills on a static site, through the global `fetch`. */
export const layerFetch = (options: Options): Layer.Layer<SkillProvider, InvalidHttpOptions> =>
  Layer.provide(layer(options), FetchHttpClient.layer)
