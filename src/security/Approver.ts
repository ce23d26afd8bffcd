/**
 * The host's way of asking a person for approval.
 * @module
 */

import { Terminal } from "@effect/platform/Terminal"
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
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

  /** Asks at the terminal, one request at a time. Anything but `y` or `yes` is a no. */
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
              Effect.zipRight(terminal.readLine),
              Effect.map((line) => /^y(?:es)?$/i.test(line.trim())),
              turn.withPermits(1)
            )
        })
      )
    )
  }
}
