/**
 * The first import of `effect-skills/langchain`. Its name is for the error of an import that fails.
 * @module
 */

import { AIMessage } from "@langchain/core/messages"

export {} from "effect/ParseResult"

import { requirePeer } from "./versions.js"

requirePeer("@langchain/core", AIMessage.isInstance !== undefined)
