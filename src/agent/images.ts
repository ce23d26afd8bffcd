/**
 * Images in a tool's result: which ones model providers take, and what a model is told in place of the others.
 * @module
 */
import { imageDimensionsFromData } from "image-dimensions"
import { note } from "./markup.js"

/** As base64 this is 5 MB, which is all that Anthropic takes. */
const MAX_BYTES = 3_750_000
const MAX_SIDE = 8000

/** Whether one image is within every provider's limits. */
export const isAttachable = (bytes: Uint8Array): boolean => {
  const { width = 0, height = 0 } = imageDimensionsFromData(bytes) ?? {}
  return bytes.length <= MAX_BYTES && Math.max(width, height) <= MAX_SIDE
}

export const ATTACHED = note("The image is attached.")

/** A result's text, for a request that goes without its image. */
export const withoutImage = (text: string): string =>
  text.replace(ATTACHED, note("This image cannot be shown here. Give its path to a tool that can open it."))

/** With more images than this in a request, Anthropic takes only 2,000 pixels a side. */
const MAX_IN_REQUEST = 20
/** Gemini refuses a request of over 20 MB. */
const MAX_BASE64_IN_REQUEST = 15_000_000

/**
 * Says of each image in one request whether it may go, and must be asked from the newest to the oldest. `provider`
 * is any text that names the model's provider.
 */
export const imageAllowance = (provider: string): ((mediaType: string, base64Length: number) => boolean) => {
  let [images, length] = [0, 0]
  return (mediaType, base64Length) => {
    if (mediaType === "image/gif" && /google|gemini/.test(provider)) return false
    length += base64Length
    return ++images <= MAX_IN_REQUEST && length <= MAX_BASE64_IN_REQUEST
  }
}
