import { InsufficientScopeError, ProtocolError, SdkHttpError } from "@modelcontextprotocol/client"
import * as Data from "effect/Data"
import * as Redacted from "effect/Redacted"
import { SkillAccessDenied, SkillUnavailable } from "../../skill/SkillError.js"
import type { Settings } from "./settings.js"

/** The server says that it has no such skill or file. */
export class Absent extends Data.TaggedError("Absent") {}

/** Invalid params, and what revisions before 2026-07-28 used for a missing resource. */
const ABSENT_CODES: ReadonlyArray<number> = [-32602, -32002]
const SHORTEST_SECRET = 4
const MAX_QUOTE = 400

const secretsOf = ({ url, token, headers = {}, env = {}, args = [] }: Settings): Array<string> => {
  const address = url && new URL(Redacted.value(url))
  const given = [...(token ? [token] : []), ...Object.values(headers), ...Object.values(env), ...args]
  const inUrl = address ? [address.pathname, address.search, ...address.searchParams.values()] : []
  // A server may repeat only the value of "Bearer value" or "--key=value".
  return [...given.map(Redacted.value), ...inUrl]
    .flatMap((text) => [text.trim(), text.trim().replace(/^[\w-]+[ =]/, "")])
    .filter((text) => text.length >= SHORTEST_SECRET)
    .sort((left, right) => right.length - left.length)
}

/** Words of the server's or the SDK's, on one line and without any secret that they repeat. */
const cleaned = (settings: Settings, text: string): string =>
  secretsOf(settings)
    .reduce((rest, secret) => rest.replaceAll(secret, "<redacted>"), text)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()

const wordsOf = (cause: unknown): string => {
  if (!(cause instanceof Error)) return String(cause)
  let root = cause
  for (let depth = 0; depth < 4 && root.cause instanceof Error; depth++) root = root.cause
  return root === cause ? cause.message : `${cause.message} (${root.message})`
}

export const failureOf = (settings: Settings, cause: unknown, stderr: string): SkillUnavailable | SkillAccessDenied => {
  const status = cause instanceof InsufficientScopeError ? 403 : cause instanceof SdkHttpError ? cause.status : 0
  if (status === 401 || status === 403) return new SkillAccessDenied({ reason: `the server answered HTTP ${status}` })
  if (status >= 400) return new SkillUnavailable({ reason: `the server answered HTTP ${status}` })
  const said = cause instanceof ProtocolError ? "" : cleaned(settings, stderr).slice(-MAX_QUOTE)
  const words = cleaned(settings, wordsOf(cause)).slice(0, MAX_QUOTE)
  return new SkillUnavailable({ reason: said === "" ? words : `${words}. Its last output was: ${said}` })
}

export const saysAbsent = (cause: unknown): boolean =>
  cause instanceof ProtocolError && ABSENT_CODES.includes(cause.code)
