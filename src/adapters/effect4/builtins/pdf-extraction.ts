/**
 * `effect-skills-v4/builtins/pdf-extraction`: the text and metadata of a PDF.
 *
 * @example
 * ```ts
 * SkillService.layer({ providers: [layer({ folders: ["./reports"] })] })
 * ```
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/pdf-extraction/index.js"
import type { PdfOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/** A provider of the `pdf-extraction` skill. */
export const layer = (options?: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
