/**
 * The pool of connections: opened on first use, queued for in order, and keeping no idle process alive.
 * @module
 */

import { EventEmitter } from "node:events"
import { Socket } from "node:net"
import { TransactionConnection } from "@effect/sql/SqlClient"
import type { SqlError } from "@effect/sql/SqlError"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import { keepingAlive, makeInFlight } from "../../internal/concurrency.js"
import { limitConnections } from "../../system/limiter.js"
import { addressOf, isTooManyConnections } from "../../system/urls.js"
import { DatabaseError, fromDriver } from "./errors.js"

export type Sql = PgClient.PgClient

export interface Pool {
  /** The URL without its credentials. */
  readonly address: string
  /**
   * Runs statements in their turn, connecting first if need be. They start over if the server refuses a connection.
   * Only meanwhile does the pool keep the process alive.
   */
  readonly use: <A, E>(
    work: (sql: Sql) => Effect.Effect<A, E | SqlError>
  ) => Effect.Effect<A, Exclude<E, SqlError> | DatabaseError>
  /** Listens on a connection of its own until the Scope closes. That keeps no process alive. */
  readonly listen: (channel: string, hear: (payload: string) => void) => Effect.Effect<void, unknown, Scope.Scope>
  /** Writers queue here, since each that waited in the database would keep a connection from the readers. */
  readonly inTurn: <A, E>(write: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Cuts every connection, unless a write is under way. The driver would go on lending out one that never answers. */
  readonly reset: Effect.Effect<void>
}

const KEEP_ALIVE_MILLIS = 30_000
const CONNECT_TIMEOUT = "10 seconds"

/** Every `@effect/sql` client runs on whichever transaction is in context, even one on another database. */
export const outsideTransaction = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.mapInputContext(effect, (context: Context.Context<never>) => Context.omit(TransactionConnection)(context))

const isSqlError = (value: unknown): value is SqlError => Predicate.isTagged(value, "SqlError")

export const makePool = Effect.fnUntraced(function* (
  url: Redacted.Redacted,
  maxConnections = 10
): Effect.fn.Return<Pool, never, Scope.Scope> {
  const address = addressOf(Redacted.value(url)) ?? "its URL"
  const scope = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential)
  const writers = yield* Effect.makeSemaphore(1)
  const sockets = new Set<Socket>()
  const newSocket = (): Socket => {
    const socket = new Socket().setKeepAlive(true, KEEP_ALIVE_MILLIS).unref()
    sockets.add(socket)
    return socket.once("close", () => sockets.delete(socket))
  }
  const cutAll = Effect.sync(() => {
    for (const socket of sockets) socket.destroy()
  })
  // The driver references a socket each time that it lends it out.
  const unreferenceAll = Effect.sync(() => {
    for (const socket of sockets) socket.unref()
  })
  const openClient = (connections: number, lifetime: Scope.Scope): Effect.Effect<Sql, SqlError> =>
    PgClient.layer({
      url,
      maxConnections: connections,
      // The driver's timer for idle connections would keep the process alive. That for their age does not.
      idleTimeout: Duration.zero,
      connectionTTL: "1 minute",
      connectTimeout: CONNECT_TIMEOUT,
      applicationName: "effect-skills",
      stream: newSocket
    }).pipe(Layer.buildWithScope(lifetime), Effect.map(Context.get(PgClient.PgClient)))
  const closed = new DatabaseError({ reason: "unreachable", message: `The pool for ${address} has been closed.` })
  const share = makeInFlight<Sql, SqlError | DatabaseError>(scope, Effect.fail(closed))
  let client: Sql | undefined
  const open = Effect.gen(function* () {
    const attempt = yield* Scope.fork(scope, ExecutionStrategy.sequential)
    client = yield* Effect.onError(openClient(maxConnections, attempt), () => Scope.close(attempt, Exit.void))
    return client
  })
  const connected = Effect.suspend(() => (client ? Effect.succeed(client) : share("", open)))
  // The driver opens a connection for each statement that finds none idle, and fails it if the server has no more.
  const withConnection = limitConnections({
    maximum: maxConnections,
    isRefusal: (failure) => isSqlError(failure) && isTooManyConnections(failure.cause),
    whileQueued: Effect.timeoutFail({
      duration: CONNECT_TIMEOUT,
      onTimeout: () => fromDriver(address, new Error(`no connection came free in ${CONNECT_TIMEOUT}`))
    })
  })

  // Not `sql.listen`, whose connection has no error handler while it opens and closes: a server that shut down just
  // then would end the host's process. A pooled connection always has one.
  const listen: Pool["listen"] = Effect.fnUntraced(function* (channel, hear) {
    const sql = yield* openClient(1, yield* Effect.scope)
    const connection = yield* Effect.ensuring(sql.reserve, unreferenceAll)
    if (!(Predicate.hasProperty(connection, "pg") && connection.pg instanceof EventEmitter))
      return yield* Effect.dieMessage("This version of @effect/sql-pg does not show its driver's connection.")
    connection.pg.on("notification", ({ payload = "" }: { readonly payload?: string }) => hear(payload))
    yield* connection.executeRaw(`LISTEN ${channel}`, [])
  })

  return {
    address,
    listen,
    inTurn: writers.withPermits(1),
    reset: Effect.asVoid(writers.withPermitsIfAvailable(1)(cutAll)),
    use: <A, E>(work: (sql: Sql) => Effect.Effect<A, E | SqlError>) =>
      withConnection(Effect.flatMap(connected, work)).pipe(
        // A COMMIT or ROLLBACK that fails arrives as a defect.
        Effect.catchSomeDefect((defect) => (isSqlError(defect) ? Option.some(Effect.fail(defect)) : Option.none())),
        // TypeScript does not narrow a type parameter by a guard.
        Effect.mapError((failure) =>
          isSqlError(failure) ? fromDriver(address, failure.cause) : (failure as Exclude<E, SqlError> | DatabaseError)
        ),
        outsideTransaction,
        Effect.ensuring(unreferenceAll),
        keepingAlive
      )
  }
})
