/**
 * The host's way of asking a person for approval.
 * @module
 */

import { Terminal } from "@effect/platform/Terminal"
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Mailbox from "effect/Mailbox"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { awaited } from "../internal/concurrency.js"
import { checkKnownOptions, keysOnly } from "../internal/options.js"
import type { CallContext } from "../skill/Tool.js"
import { type ApprovalRequest, actionOf } from "../skill/ToolError.js"

/** Only `true` is a yes. `"pending"` ends the call with a request that can be granted later. */
export type Answer = boolean | "pending"

export interface ApproverOptions {
  /** How long an answer may take before it counts as no. 5 minutes by default. */
  readonly timeout?: Duration.DurationInput | undefined
  /** How long a pending request, and its grant, stay good. An hour by default. */
  readonly expiresAfter?: Duration.DurationInput | undefined
}

export const checkApproverOptions = (options: ApproverOptions | undefined): void =>
  checkKnownOptions("An approver", options, keysOnly("timeout", "expiresAfter"))

export interface Approves extends ApproverOptions {
  readonly ask: (request: ApprovalRequest, context: CallContext) => Effect.Effect<Answer, unknown>
}

/** Escapes whatever could move the cursor, reorder the line or hide in it, so that a person reads what will run. */
const visible = (text: string): string =>
  text.replace(
    /[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`
  )

/** The request in words, with all of its arguments, safe to show to a person. */
export const describeRequest = (request: ApprovalRequest): string => {
  const by = request.caller === undefined ? "" : ` for ${JSON.stringify(request.caller)}`
  const input = (request.tool ?? request.action) === undefined ? "" : `\n${JSON.stringify(request.input, null, 2)}`
  return visible(`${actionOf(request)}${by} needs your approval.${input}`)
}

const isErase = (key: string): boolean => key === "\x7f" || key === "\b"

/** A line as it stands after its backspaces. */
const edited = (typed: string): string =>
  [...typed].reduce((line, key) => (isErase(key) ? line.slice(0, -1) : line + key), "")

/**
 * Node's `readLine` puts a terminal in raw mode, where it neither shows what is typed nor hears Ctrl-C or Ctrl-D. So the
 * keys are followed beside it. Quitting gives an empty line, and a terminal without keys never answers.
 */
const echoUntilQuit = (terminal: Terminal): Effect.Effect<string> =>
  Effect.gen(function* () {
    if (!(yield* terminal.isTTY)) return yield* Effect.never
    const keys = yield* terminal.readInput
    yield* Effect.addFinalizer(() => Effect.ignore(terminal.display("\n")))
    let shown = 0
    yield* Stream.runForEach(Mailbox.toStream(keys), ({ input }) => {
      const key = Option.getOrElse(input, () => "")
      const step = isErase(key) ? -Math.sign(shown) : Number(/^[ -~]$/.test(key))
      shown += step
      return step === 0 ? Effect.void : terminal.display(step < 0 ? "\b \b" : key)
    })
    return ""
  }).pipe(
    Effect.scoped,
    Effect.catchAllCause(() => Effect.never)
  )

/**
 * Answers for `REQUIRES_HITL`. It is taken from the caller's context; where there is none, the answer is no.
 *
 * @example
 * ```ts
 * import { Approver } from "effect-skills"
 *
 * const ApproverLive = Approver.layerCallback((request) => request.caller === "on-call")
 * ```
 */
export class Approver extends Context.Tag("effect-skills/Approver")<Approver, Approves>() {
  /** Asks a function of the host's. */
  static layerCallback(
    ask: (
      request: ApprovalRequest,
      context: CallContext
    ) => Answer | PromiseLike<Answer> | Effect.Effect<Answer, unknown>,
    options: ApproverOptions = {}
  ): Layer.Layer<Approver> {
    checkApproverOptions(options)
    return Layer.succeed(Approver, {
      ...options,
      ask: (request, context) => awaited(() => ask(request, context))
    })
  }

  /** Asks at the terminal, one request at a time. Anything but `y` or `yes` is a no, and so is Ctrl-C. */
  static layerTerminal(options: ApproverOptions = {}): Layer.Layer<Approver, never, Terminal> {
    checkApproverOptions(options)
    return Layer.effect(
      Approver,
      Effect.zipWith(
        Terminal,
        Effect.makeSemaphore(1),
        (terminal, turn): Approves => ({
          ...options,
          ask: (request) =>
            terminal.display(`\n${describeRequest(request)}\nAllow? [y/N] `).pipe(
              Effect.zipRight(Effect.raceFirst(terminal.readLine, echoUntilQuit(terminal))),
              Effect.map((line) => /^y(?:es)?$/i.test(edited(line).trim())),
              turn.withPermits(1)
            )
        })
      )
    )
  }
}
