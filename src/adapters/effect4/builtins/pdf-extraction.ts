/**
 * `effect-skills-v4/builtins/pdf-extraction`: the text and metadata of a PDF.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/pdf-extraction/index.js"
import type { PdfOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * A provider of the `pdf-extraction` skill.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as Pdf from "effect-skills-v4/builtins/pdf-extraction"
 *
 * const provider = Pdf.layer({ folders: ["./reports"] })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options?: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
