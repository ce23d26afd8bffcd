/**
 * One evaluation's use of a model: how many runs go at once, retries, the cache of answers, and the counts.
 * @module
 */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { makeCacheFolder } from "../../system/cacheFolder.js"
import { hexDigestOf } from "../../system/digest.js"
import { makeRetrier, type Unanswered } from "../../system/network.js"
import type { Cache } from "../../system/options.js"
import { estimateTokens } from "../validate/advice.js"
import { type Model, Reply, type Request, RunFailed } from "./Model.js"

/** Tokens that a model read and wrote. */
export interface Tokens {
  readonly input: number
  readonly output: number
  /** The provider did not count them all, so some are at four bytes to a token. */
  readonly estimated: boolean
}

export const sumOfTokens = (all: ReadonlyArray<Tokens>): Tokens => ({
  input: all.reduce((sum, { input }) => sum + input, 0),
  output: all.reduce((sum, { output }) => sum + output, 0),
  estimated: all.some(({ estimated }) => estimated)
})

/** What an evaluation asked of its model. */
export interface ModelUsage {
  /** Calls that went to the model. A retry is not counted. */
  readonly calls: number
  /** Calls that the cache answered instead. */
  readonly cached: number
  /** Of the calls that went to the model. */
  readonly tokens: Tokens
}

export interface Question<A> {
  readonly request: Request
  /** What else the answer depends on, or sets it apart from an equal request's. */
  readonly variant: ReadonlyArray<string | number>
  /** A reply that this refuses is not stored, so the next evaluation asks again. */
  readonly read: (reply: Reply) => Either.Either<A, RunFailed>
}

export interface Session {
  readonly ask: <A>(question: Question<A>) => Effect.Effect<{ readonly value: A; readonly tokens: Tokens }, RunFailed>
  /** Does one conversation or judging when it is its turn, and counts it as done. */
  readonly run: <A, R>(job: Effect.Effect<A, RunFailed, R>) => Effect.Effect<Either.Either<A, RunFailed>, never, R>
  /** Counts runs that cannot take place as done. */
  readonly skip: (runs: number) => Effect.Effect<void>
  /** For `Effect.forEach`, so that few fibers wait for a turn. */
  readonly concurrency: number
  readonly usage: () => ModelUsage
}

export interface SessionOptions {
  readonly concurrency: number
  readonly timeoutMillis: number
  readonly cache: typeof Cache.Type
  readonly onProgress: (done: number) => Effect.Effect<void>
}

const CACHE_PATH = "answers/v1"
const DEFAULT_CACHE_BYTES = 256 * 1024 * 1024
const RETRIES = 4
const MAX_STORED_BYTES = 16 * 1024 * 1024

const decodeStored = Schema.decodeOption(Schema.parseJson(Reply))

const openCache = Effect.fnUntraced(function* (cache: SessionOptions["cache"]) {
  if (cache === false) return undefined
  const { folder, maxBytes = DEFAULT_CACHE_BYTES } = cache === true ? {} : cache
  const { load, store } = yield* makeCacheFolder(folder, CACHE_PATH, maxBytes)
  return {
    get: (key: string): Effect.Effect<Reply | undefined> =>
      Effect.map(load(`${key}.json`, MAX_STORED_BYTES), (bytes) =>
        bytes ? Option.getOrUndefined(decodeStored(new TextDecoder().decode(bytes))) : undefined
      ),
    set: (key: string, reply: Reply): Effect.Effect<void> =>
      store(`${key}.json`, new TextEncoder().encode(JSON.stringify(reply)))
  }
})

/** A request in one spelling, whether its earlier replies came from the model or from the cache. */
const contentOf = ({ system, messages, tools }: Request): unknown => [
  system,
  messages.map((message) =>
    message.role === "assistant"
      ? [message.role, message.reply.text, message.reply.calls.map(({ id, name, input }) => [id, name, input])]
      : [message.role, message.text]
  ),
  tools.map(({ name, description, parameters }) => [name, description, parameters])
]

const tokensOf = (request: Request, { tokens, text, calls }: Reply): Tokens =>
  tokens
    ? { ...tokens, estimated: false }
    : {
        input: estimateTokens(JSON.stringify(contentOf(request))),
        output: estimateTokens(calls.length > 0 ? text + JSON.stringify(calls) : text),
        estimated: true
      }

export const makeSession = Effect.fnUntraced(function* (
  model: Model,
  { concurrency, timeoutMillis, cache, onProgress }: SessionOptions
): Effect.fn.Return<Session> {
  const stored = yield* openCache(cache)
  const retrying = makeRetrier(RETRIES)
  const onTimeout = (): Unanswered => ({
    reason: `took more than ${Duration.format(timeoutMillis)}`,
    isPermanent: true
  })
  const answer: Model["answer"] = (request) =>
    retrying(Effect.timeoutFail(model.answer(request), { duration: timeoutMillis, onTimeout }))
  const turns = yield* Effect.makeSemaphore(concurrency)
  const spent: Array<Tokens> = []
  let [calls, cached, done] = [0, 0, 0]
  /** Once the address or the key has proved wrong, the other runs fail without a call. */
  let hopeless: RunFailed | undefined

  const askModel = (request: Request): Effect.Effect<Reply, RunFailed> =>
    Effect.suspend(() => {
      if (hopeless !== undefined) return hopeless
      calls++
      return Effect.mapError(answer(request), ({ reason, isGeneral }) => {
        const failure = new RunFailed({ message: `The model ${reason}.` })
        if (isGeneral) hopeless = failure
        return failure
      })
    })

  const ask: Session["ask"] = Effect.fnUntraced(function* ({ request, variant, read }) {
    const key = hexDigestOf(JSON.stringify([model.id, variant, contentOf(request)]))
    const known = stored && (yield* stored.get(key))
    const earlier = known && read(known)
    if (known && earlier && Either.isRight(earlier)) {
      cached++
      return { value: earlier.right, tokens: tokensOf(request, known) }
    }
    const reply = yield* askModel(request)
    const tokens = tokensOf(request, reply)
    spent.push(tokens)
    const value = yield* read(reply)
    if (stored) yield* stored.set(key, reply)
    return { value, tokens }
  })

  const skip: Session["skip"] = (runs) =>
    Effect.suspend(() => {
      done += runs
      return onProgress(done)
    })

  return {
    ask,
    skip,
    concurrency,
    run: (job) => Effect.zipLeft(turns.withPermits(1)(Effect.either(job)), skip(1)),
    usage: () => ({ calls, cached, tokens: sumOfTokens(spent) })
  }
})
