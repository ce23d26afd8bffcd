/**
 * What the framework adapters share: recovering a conversation from its messages, and adding the catalog, invoked
 * skills and suggestions to them.
 * @module
 */
import * as Effect from "effect/Effect"
import {
  type Adapting,
  type AgentOptions,
  type Answers,
  type Conversation,
  noAnswers,
  openConversation
} from "../agent/Conversation.js"
import type { PastMessage } from "../agent/state.js"
import type { MessagePart } from "../agent/suggestions.js"
import type { Skills } from "../service/Skills.js"
import { isReservedToolName } from "../skill/Tool.js"

/** How a framework's messages are read and written. */
export interface Dialect<M> {
  readonly read: (message: M) => ReadonlyArray<PastMessage>
  readonly user: (text: string) => M
}

/** Brings a conversation in line with the messages, and gives them with the invoked and suggested skills after each. */
export const withInvocations = <M>(
  conversation: Conversation,
  dialect: Dialect<M>,
  messages: ReadonlyArray<M>
): Effect.Effect<Array<M>> => {
  const read = messages.map(dialect.read)
  const parts = read.flatMap((own) =>
    own.map((part, at): MessagePart => ({ ...part, isContinued: at < own.length - 1 }))
  )
  return Effect.map(conversation.recover(parts), (additions) => {
    let end = 0
    return messages.flatMap((message, index) => {
      const start = end
      end += read[index]?.length ?? 0
      return [
        message,
        ...additions.slice(start, end).flatMap((text) => (text === undefined ? [] : [dialect.user(text)]))
      ]
    })
  })
}

/** How a framework's system messages are read and written. */
export interface SystemMessages<M> {
  readonly is: (message: M) => boolean
  /** Whether the host has set options on it, such as a mark for prompt caching. */
  readonly isMarked: (message: M) => boolean
  readonly make: (text: string) => M
  readonly append: (message: M, text: string) => M
}

/** Where the system messages at the start end. */
export const afterSystem = <M>(messages: ReadonlyArray<M>, isSystem: (message: M) => boolean): number => {
  const firstOther = messages.findIndex((message) => !isSystem(message))
  return firstOther < 0 ? messages.length : firstOther
}

/**
 * Some servers take only one system message, at the start, so the catalog is added to the host's. Of several it
 * joins the last that is marked, and is then cached with it.
 */
export const withCatalog = <M>(messages: Array<M>, catalog: string, system: SystemMessages<M>): Array<M> => {
  if (catalog === "") return messages
  const leading = messages.slice(0, afterSystem(messages, system.is))
  const host = leading.findLast(system.isMarked) ?? leading.at(-1)
  return host === undefined
    ? [system.make(catalog), ...messages]
    : messages.with(leading.lastIndexOf(host), system.append(host, `\n\n${catalog}`))
}

/** A framework would run the host's other tool of that name, which no policy guards. */
export const refuseClash = (ours: ReadonlyArray<{ readonly name: string }>, theirs: ReadonlyArray<unknown>): void => {
  const taken = ours.find(({ name }) => !isReservedToolName(name) && theirs.includes(name))
  if (taken) throw new TypeError(`The tool name "${taken.name}" is among the hostTools too. Offer it in one place.`)
}

/** One call to the model, and the tool calls that come of it. */
export interface Step<M> {
  readonly conversation: Conversation
  readonly messages: Array<M>
}

interface Run {
  readonly answers: Answers
  readonly id: string
  readonly options: string
}

/**
 * Frameworks share one agent among conversations, so each step recovers its own state from its messages.
 * The steps that follow one message of a user share only an id, which a person's yes to a load is bound to.
 */
export const makeSteps = <M extends object>(
  skills: Skills,
  dialect: Dialect<M>,
  isOffered?: Adapting["isOffered"]
): ((messages: ReadonlyArray<M>, options: AgentOptions) => Effect.Effect<Step<M>>) => {
  const runs = new WeakMap<M, Run>()
  // Version 7 of the AI SDK hands the messages of one step to the next, with what was added to them.
  const added = new WeakSet<M>()
  const user = (text: string): M => {
    const message = dialect.user(text)
    added.add(message)
    return message
  }
  return Effect.fnUntraced(function* (given, options) {
    const messages = given.filter((message) => !added.has(message))
    const cause = messages.findLast((message) => dialect.read(message)[0]?.role === "user")
    const [known, key] = [cause && runs.get(cause), JSON.stringify(options)]
    const run: Run = known?.options === key ? known : { id: crypto.randomUUID(), options: key, answers: noAnswers() }
    if (cause !== undefined) runs.set(cause, run)
    const conversation = openConversation(
      skills,
      { ...options, conversation: options.conversation ?? run.id },
      { isOffered, isPortable: true, answers: run.answers }
    )
    return { conversation, messages: yield* withInvocations(conversation, { ...dialect, user }, messages) }
  })
}
