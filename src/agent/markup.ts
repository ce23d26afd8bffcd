/**
 * The elements that wrap a skill's text for a model, and the escaping that keeps that text inside them.
 * @module
 */

// Tag characters spell ASCII that no reviewer sees, and direction controls reorder what one does see.
const HIDDEN = /[\u{E0000}-\u{E007F}\u061C\u200E\u200F\u202A-\u202E\u2066-\u2069]/gu

/** The text without tag and direction characters. Half a surrogate pair, which APIs refuse, becomes U+FFFD. */
export const visible = (text: string): string => text.replace(/\p{Cs}/gu, "\uFFFD").replace(HIDDEN, "")

export const oneLine = (text: string): string =>
  visible(text)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()

export const escapeXml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")

export const unescapeXml = (text: string): string =>
  text.replaceAll("&quot;", '"').replaceAll("&gt;", ">").replaceAll("&lt;", "<").replaceAll("&amp;", "&")

/** Untrusted text as one line of an element. */
export const field = (text: string): string => escapeXml(oneLine(text))

/** Untrusted text as the value of an attribute. */
export const attribute = (text: string): string => field(text).replaceAll('"', "&quot;")

const WRAPPERS = [
  "available_skills",
  "skill_content",
  "skill_file",
  "skill_note",
  "skill_outline",
  "skill_resources",
  "skill_tools",
  "skill_update",
  "suggested_skills"
] as const

// A model reads past letter case, spaces and zero-width characters, so this does too.
const IGNORED = String.raw`\p{Default_Ignorable_Code_Point}`
const OPENS_A_WRAPPER = new RegExp(
  String.raw`<(?=[\s/${IGNORED}]*(?:${WRAPPERS.map((name) => [...name].join(`${IGNORED}*`)).join("|")}))`,
  "giu"
)

/** Untrusted text as it is, except that it hides nothing and can neither open nor close one of our wrappers. */
export const contained = (text: string): string => visible(text).replace(OPENS_A_WRAPPER, "&lt;")

/** An element around text that is already safe. */
export const wrap = (
  tag: (typeof WRAPPERS)[number],
  attributes: Readonly<Record<string, string | undefined>>,
  inner: string
): string => {
  const written = Object.entries(attributes).map(([key, value]) =>
    value === undefined ? "" : ` ${key}="${attribute(value)}"`
  )
  return `<${tag}${written.join("")}>\n${inner}\n</${tag}>`
}

/** A sentence from the library, set apart from a skill's own text. */
export const note = (text: string): string => `<skill_note>${field(text)}</skill_note>`
