/**
 * Asking an MCP server: a session is opened on first use and again after a drop, and its failures become the source's
 * errors, with no secret in them.
 * @module
 */

import {
  type Client,
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError
} from "@modelcontextprotocol/client"
import { SKILLS_EXTENSION_ID } from "@modelcontextprotocol/client/ext/skills"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberHandle from "effect/FiberHandle"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { type Backoff, backOff, keepingAlive } from "../../internal/concurrency.js"
import { LimitExceeded, SkillAccessDenied, SkillUnavailable, type SourceError } from "../../skill/SkillError.js"
import { diagnose, errorCodeOf, isTransientStatus } from "../../system/network.js"
import { proxiedFetch } from "../../system/proxy.js"
import type { Settings } from "./options.js"
import { messageBytes, openSession, type Session } from "./session.js"

/** The server says that it has no such skill or file. */
export class Absent extends Data.TaggedError("Absent") {}

/** Invalid params, and what revisions before 2026-07-28 used for a missing resource. */
const ABSENT_CODES: ReadonlyArray<number> = [-32602, -32002]
const CANNOT_START: ReadonlyArray<string> = ["ENOENT", "EACCES", "ENOTDIR"]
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
  if (status >= 400)
    return new SkillUnavailable({ reason: `the server answered HTTP ${status}`, permanent: !isTransientStatus(status) })
  const known = diagnose(cause)
  if (known !== undefined) return new SkillUnavailable({ reason: known.reason, permanent: known.isPermanent })
  const permanent = settings.command !== undefined && CANNOT_START.includes(errorCodeOf(cause) ?? "")
  const said = cause instanceof ProtocolError ? "" : cleaned(settings, stderr).slice(-MAX_QUOTE)
  const words = cleaned(settings, wordsOf(cause)).slice(0, MAX_QUOTE)
  return new SkillUnavailable({ reason: said === "" ? words : `${words}. Its last output was: ${said}`, permanent })
}

const saysAbsent = (cause: unknown): boolean => cause instanceof ProtocolError && ABSENT_CODES.includes(cause.code)

/** The server, connected to on first use and again after a drop. */
export interface Connection {
  readonly hasExtension: Effect.Effect<boolean, SourceError>
  readonly request: <A, I>(
    method: string,
    params: Record<string, string>,
    result: Schema.Schema<A, I>
  ) => Effect.Effect<A, SourceError | Absent>
}

const anyResult = Schema.standardSchemaV1(Schema.Unknown)
const RECONNECTING: Backoff = { firstMillis: 250, longestMillis: 60_000, jitter: 0.25 }

const isTimeout = (cause: unknown): boolean => cause instanceof SdkError && cause.code === SdkErrorCode.RequestTimeout

/** `onNews` is called when the listing may have changed. */
export const makeConnection = Effect.fnUntraced(function* (
  settings: Settings,
  onNews: () => void
): Effect.fn.Return<Connection, never, Scope.Scope> {
  // First, so that it outlasts the sessions, which say goodbye through it.
  const fetch = yield* proxiedFetch
  const closing = new Set<Promise<void>>()
  let current: Session | undefined
  let isReleased = false
  let openedAt = 0
  let quickLosses = 0
  /** Each reminder replaces the one before. */
  const remind = yield* FiberHandle.makeRuntime<never>()

  const drop = (session: Session | undefined): void => {
    if (session === undefined || session !== current) return
    current = undefined
    const closed: Promise<void> = session.close().then(() => void closing.delete(closed))
    closing.add(closed)
    // Announcements are missed until the next connection. A server that keeps dropping it is tried ever more rarely.
    quickLosses = performance.now() - openedAt > RECONNECTING.longestMillis ? 0 : quickLosses + 1
    remind(Effect.map(backOff(quickLosses, RECONNECTING), onNews))
  }

  const open = (): Session => {
    const session: Session = openSession(settings, fetch, { onListChanged: onNews, onLost: () => drop(session) })
    session.ready.catch(() => drop(session))
    openedAt = performance.now()
    return session
  }

  yield* Effect.addFinalizer(() =>
    Effect.promise(() => {
      isReleased = true
      drop(current)
      return Promise.all(closing)
    }).pipe(keepingAlive)
  )

  const explain = ({ state }: Session, cause: unknown): SourceError =>
    state.hasOverflowed
      ? new LimitExceeded({ subject: "The server's answer", limit: "indexBytes", maximum: messageBytes(settings) })
      : failureOf(settings, cause, state.stderr)

  const connected: Effect.Effect<Session, SourceError> = Effect.suspend(() => {
    if (isReleased) return new SkillUnavailable({ reason: "it has been released" })
    current ??= open()
    const session = current
    return Effect.tryPromise({
      try: () => session.ready.then(() => session),
      catch: (cause) => explain(session, cause)
    })
  }).pipe(keepingAlive)

  /** Every request only reads, so one that met a dead connection is safe to send once more. */
  const send = Effect.fnUntraced(function* (
    ask: (client: Client, signal: AbortSignal) => Promise<unknown>
  ): Effect.fn.Return<unknown, SourceError | Absent> {
    for (let isLast = false; ; isLast = true) {
      const session = yield* connected
      const answer = yield* Effect.either(
        Effect.tryPromise({ try: (signal) => ask(session.client, signal), catch: (cause) => ({ cause }) })
      )
      if (Either.isRight(answer)) return answer.right
      const { cause } = answer.left
      if (saysAbsent(cause)) return yield* new Absent()
      const failure = explain(session, cause)
      if (cause instanceof ProtocolError) return yield* Effect.fail(failure)
      drop(session)
      if (isLast || isTimeout(cause) || failure._tag !== "SkillUnavailable") return yield* Effect.fail(failure)
    }
  }, keepingAlive)

  return {
    hasExtension: Effect.flatMap(connected, (session) => {
      const capabilities = session.client.getServerCapabilities()
      if (capabilities === undefined) return Effect.fail(explain(session, "the connection closed"))
      const isDeclared = Predicate.isRecord(capabilities.extensions?.[SKILLS_EXTENSION_ID])
      // An HTTP server can be upgraded without a drop, and tells its capabilities only to a new connection.
      if (!isDeclared && settings.url !== undefined) drop(session)
      return Effect.succeed(isDeclared)
    }),
    request: (method, params, result) =>
      Effect.flatMap(
        send((client, signal) =>
          client.request({ method, params }, anyResult, { signal, timeout: settings.timeoutMillis })
        ),
        (answer) =>
          Effect.mapError(
            Schema.decodeUnknown(result)(answer),
            () => new SkillUnavailable({ reason: `its answer to ${method} is malformed` })
          )
      )
  }
})
