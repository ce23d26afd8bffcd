import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server"
import * as Predicate from "effect/Predicate"
import { shorten, visible } from "../../agent/markup.js"
import { fitForModel } from "../../skill/SkillError.js"

const MAX_MESSAGE = 2000

/** The failures that asking again in the same way cannot cure. */
const CLIENT_FAULTS = ["SkillNotFound", "ResourceNotFound", "InvalidResourcePath", "ApprovalDenied", "WrongCall"]

/** A failure as the protocol reports it. */
export const toProtocolError = (failure: Error): ProtocolError =>
  new ProtocolError(
    CLIENT_FAULTS.some((tag) => Predicate.isTagged(failure, tag))
      ? ProtocolErrorCode.InvalidParams
      : ProtocolErrorCode.InternalError,
    visible(shorten(fitForModel(failure).message, MAX_MESSAGE))
  )

/** JSON-RPC leaves this code to the server, and the SDK uses it for what HTTP refuses. */
export const REFUSED = -32000

/** The answer to a message that never reached a handler. */
export const rejection = (code: number, message: string, id: string | number | null = null): object => ({
  jsonrpc: "2.0",
  id,
  error: { code, message }
})

export const NOT_JSON = rejection(ProtocolErrorCode.ParseError, "Parse error: the message is not JSON.")

export const tooLarge = (maximum: number): object =>
  rejection(
    ProtocolErrorCode.InvalidRequest,
    `The message is over the limit of ${maximum.toLocaleString("en-US")} bytes.`
  )
