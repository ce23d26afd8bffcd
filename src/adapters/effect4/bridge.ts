/**
 * Running an Effect of one major version from the other. Neither runtime is ever handed a value of the other's: each
 * side starts a fiber, waits for its Exit, and passes on interruption. Scopes, Streams and log lines cross here too.
 * @module
 */
import * as Cause3 from "effect/Cause"
import * as Chunk3 from "effect/Chunk"
import * as Context3 from "effect/Context"
import * as Effect3 from "effect/Effect"
import * as Exit3 from "effect/Exit"
import * as FiberId3 from "effect/FiberId"
import * as FiberRef3 from "effect/FiberRef"
import * as FiberRefs3 from "effect/FiberRefs"
import * as HashSet3 from "effect/HashSet"
import * as Logger3 from "effect/Logger"
import * as LogLevel3 from "effect/LogLevel"
import * as Option3 from "effect/Option"
import * as Runtime3 from "effect/Runtime"
import * as Scope3 from "effect/Scope"
import * as Stream3 from "effect/Stream"
import * as Cause from "effect-4/Cause"
import * as Context from "effect-4/Context"
import * as Effect from "effect-4/Effect"
import * as Exit from "effect-4/Exit"
import type * as Fiber from "effect-4/Fiber"
import * as Logger from "effect-4/Logger"
import type * as LogLevel from "effect-4/LogLevel"
import * as Pull from "effect-4/Pull"
import * as Queue from "effect-4/Queue"
import * as Scope from "effect-4/Scope"
import * as Stream from "effect-4/Stream"
import * as Tracer from "effect-4/Tracer"
import { currentRefresh } from "../../provider/Provider.js"
import { currentTerms, NO_TERMS } from "../../skill/files.js"
import { errorFromCore, errorToCore, type FromCore, type ToCore } from "./errors.js"

const causeFromCore = (cause: Cause3.Cause<unknown>): Cause.Cause<unknown> =>
  Cause3.match(cause, {
    onEmpty: Cause.empty,
    onFail: (error): Cause.Cause<unknown> => Cause.fail(errorFromCore(error)),
    onDie: (defect) => Cause.die(errorFromCore(defect)),
    onInterrupt: () => Cause.interrupt(),
    onSequential: (left, right) => Cause.combine(left, right),
    onParallel: (left, right) => Cause.combine(left, right)
  })

const reasonToCore = (reason: Cause.Reason<unknown>): Cause3.Cause<unknown> => {
  if (Cause.isFailReason(reason)) return Cause3.fail(errorToCore(reason.error))
  return Cause.isDieReason(reason) ? Cause3.die(errorToCore(reason.defect)) : Cause3.interrupt(FiberId3.none)
}

// The two types say what the two conversions do to each error.

const exitFromCore = <A, E>(exit: Exit3.Exit<A, E>): Exit.Exit<A, FromCore<E>> =>
  Exit3.isSuccess(exit)
    ? Exit.succeed(exit.value)
    : Exit.failCause(causeFromCore(exit.cause) as Cause.Cause<FromCore<E>>)

const exitToCore = <A, E>(exit: Exit.Exit<A, E>): Exit3.Exit<A, ToCore<E>> =>
  Exit.isSuccess(exit)
    ? Exit3.succeed(exit.value)
    : Exit3.failCause(
        exit.cause.reasons.map(reasonToCore).reduce(Cause3.sequential, Cause3.empty) as Cause3.Cause<ToCore<E>>
      )

/**
 * Effect 4's services ride in the core's Context one by one, under this prefix, since both versions use some of the
 * same keys. So wherever the core captures, merges or replaces its own services, it does the same to these.
 */
const PREFIX = "effect@4/"

/** The caller's span. It follows the fiber, so that a handler does not get the span in which its tool was added. */
const currentSpan = FiberRef3.unsafeMake(Context.empty())

/** Gives back the core's own FiberRefs, where a call returns to it through the host's provider or `files`. */
class Resume extends Context.Service<Resume, <A, E>(effect: Effect3.Effect<A, E>) => Effect3.Effect<A, E>>()(
  "effect-skills/Resume"
) {}

const contextToCore = (context: Context.Context<never>): Context3.Context<never> => {
  const carried = new Map<string, unknown>()
  for (const [key, service] of context.mapUnsafe)
    if (key !== Tracer.ParentSpan.key && key !== Resume.key) carried.set(PREFIX + key, service)
  return Context3.unsafeMake(carried)
}

const contextFromCore = (refs: FiberRefs3.FiberRefs): Context.Context<never> => {
  const get = <A>(ref: FiberRef3.FiberRef<A>): A => FiberRefs3.getOrDefault(refs, ref)
  const services = new Map(get(currentSpan).mapUnsafe)
  for (const [key, service] of get(FiberRef3.currentContext).unsafeMap)
    if (key.startsWith(PREFIX)) services.set(key.slice(PREFIX.length), service)
  const context = Context.makeUnsafe(services)
  const [terms, refresh] = [get(currentTerms), get(currentRefresh)]
  // Absent unless there is something to say, so that a Context that a Layer captured cannot undo a later call's terms.
  if (terms === NO_TERMS && refresh === undefined) return context
  const resume = <A, E>(effect: Effect3.Effect<A, E>): Effect3.Effect<A, E> =>
    Effect3.locally(Effect3.locally(effect, currentTerms, terms), currentRefresh, refresh)
  return Context.add(context, Resume, resume)
}

const severities: Readonly<Record<LogLevel3.Literal, LogLevel.Severity>> = {
  All: "Trace",
  Trace: "Trace",
  Debug: "Debug",
  Info: "Info",
  Warning: "Warn",
  Error: "Error",
  Fatal: "Fatal",
  None: "Trace"
}

/** Hands each line to the caller's loggers. Effect 4's default one would write to stdout, which is the program's own. */
const logger = Logger3.make(({ logLevel, message, cause, annotations, context }) => {
  const line = Effect.logWithLevel(severities[logLevel._tag])(
    ...[message].flat().map(errorFromCore),
    causeFromCore(cause)
  )
  Effect.runForkWith(contextFromCore(context))(
    line.pipe(Effect.annotateLogs(Object.fromEntries(annotations)), Effect.provideService(Logger.LogToStderr, true))
  )
})

const runFork = Runtime3.defaultRuntime.pipe(
  Runtime3.setFiberRef(FiberRef3.currentLoggers, HashSet3.make(logger)),
  // The caller's own minimum applies.
  Runtime3.setFiberRef(FiberRef3.currentMinimumLogLevel, LogLevel3.All),
  (runtime) => Runtime3.runFork(runtime)
)

/** An Effect of the core as one of Effect 4. Interrupting it waits for the core's finalizers. */
export const fromCore = <A, E>(effect: Effect3.Effect<A, E>): Effect.Effect<A, FromCore<E>> =>
  Effect.contextWith((context: Context.Context<never>) =>
    Effect.callback<A, FromCore<E>>((resume) => {
      const provided = effect.pipe(
        Effect3.provide(contextToCore(context)),
        Effect3.locally(currentSpan, Context.pick(Tracer.ParentSpan)(context))
      )
      const fiber = runFork(Context.getOrUndefined(context, Resume)?.(provided) ?? provided)
      fiber.addObserver((exit) => resume(exitFromCore(exit)))
      return Effect.callback<void>((ended) => {
        fiber.addObserver(() => ended(Effect.void))
        fiber.unsafeInterruptAsFork(FiberId3.none)
      })
    })
  )

const exitOf = <A, E>(fiber: Fiber.Fiber<A, E>): Effect3.Effect<Exit.Exit<A, E>> => {
  const exit = fiber.pollUnsafe()
  return exit
    ? Effect3.succeed(exit)
    : Effect3.async((resume) => void fiber.addObserver((ended) => resume(Effect3.succeed(ended))))
}

/**
 * An Effect of Effect 4 as one of the core, with the services that the core carries for it. Its requirements are
 * dropped, since the Layer or method that brought it demands them.
 */
export const toCore = <A, E>(call: () => Effect.Effect<A, E, unknown>): Effect3.Effect<A, ToCore<E>> =>
  // Not `async` with a canceller: Effect 3 drops that if the fiber's first steps lead to the caller's interruption.
  Effect3.acquireUseRelease(
    Effect3.map(Effect3.getFiberRefs, (refs) =>
      Effect.runForkWith(contextFromCore(refs) as Context.Context<unknown>)(Effect.suspend(call))
    ),
    (fiber) => Effect3.flatMap(exitOf(fiber), exitToCore),
    (fiber) =>
      Effect3.suspend(() => {
        fiber.interruptUnsafe()
        return exitOf(fiber)
      })
  )

/** What a host's callback gave. An Effect crosses, and anything else is left for the core to take or refuse. */
export const answerToCore = <A, Other>(
  answer: Other | Effect.Effect<A, unknown, unknown>
): Exclude<Other, Effect.Effect<unknown, unknown, unknown>> | Effect3.Effect<A, unknown> =>
  // `isEffect` cannot narrow a type parameter.
  Effect.isEffect(answer) ? toCore(() => answer as Effect.Effect<A, unknown, unknown>) : (answer as never)

/** A host's callback, whose answer then crosses. What is no function is left for the core to refuse. */
export const callbackToCore = <Given>(callback: (given: Given) => unknown): unknown =>
  typeof callback === "function" ? (given: Given) => answerToCore(callback(given)) : callback

/** A Scope of the core that closes with the one in context. */
export const scopeToCore: Effect.Effect<Scope3.Scope, never, Scope.Scope> = Effect.acquireRelease(
  fromCore(Scope3.make()),
  (scope, exit) => fromCore(Scope3.close(scope, exitToCore(exit)))
)

/** A Scope of Effect 4 that closes with the core's in context. */
export const scopeFromCore: Effect3.Effect<Scope.Scope, never, Scope3.Scope> = Effect3.acquireRelease(
  Effect3.sync(() => Scope.makeUnsafe()),
  (scope, exit) => toCore(() => Scope.close(scope, exitFromCore(exit)))
)

/** `toCore`, with the core's Scope as the Effect's own. */
export const scopedToCore = <A, E>(
  call: () => Effect.Effect<A, E, unknown>
): Effect3.Effect<A, ToCore<E>, Scope3.Scope> =>
  Effect3.flatMap(scopeFromCore, (scope) => toCore(() => Scope.provide(Effect.suspend(call), scope)))

/** For a feed of changes, of which a slow reader needs only the latest. One fiber of the core runs all of it. */
export const feedFromCore = <A, E>(feed: Stream3.Stream<A, E>): Stream.Stream<A, FromCore<E>> =>
  Stream.unwrap(
    Effect.gen(function* () {
      const latest = yield* Queue.sliding<A, FromCore<E> | Cause.Done>(1)
      const follow = fromCore(Stream3.runForEach(feed, (each) => Effect3.sync(() => Queue.offerUnsafe(latest, each))))
      yield* Effect.forkScoped(Queue.into(follow, latest), { startImmediately: true })
      // The cast only removes `Done`, which no error of the core is.
      return Stream.fromQueue(latest) as Stream.Stream<A, FromCore<E>>
    })
  )

/** It subscribes in the turn in which the core starts it, so no change is missed after a provider has been added. */
export const feedToCore = <A, E>(feed: Stream.Stream<A, E, unknown>): Stream3.Stream<A, ToCore<E>> =>
  Stream3.unwrapScoped(
    Effect3.map(
      scopedToCore(() => Stream.toPull(feed)),
      (pull) =>
        Stream3.repeatEffectChunkOption(
          // The same error without `Done`, which the compiler cannot see of a type parameter.
          toCore(() => Pull.catchDone(pull, () => Effect.undefined) as Effect.Effect<Iterable<A> | undefined, E>).pipe(
            Effect3.asSomeError,
            Effect3.flatMap((chunk) =>
              chunk ? Effect3.succeed(Chunk3.fromIterable(chunk)) : Effect3.fail(Option3.none())
            )
          )
        )
    )
  )
