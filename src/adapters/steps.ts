/**
 * What the framework adapters share: recovering a conversation from its messages, and adding the catalog and invoked
 * skills to them.
 * @module
 */
import * as Effect from "effect/Effect"
import { type Adapting, type AgentOptions, type Conversation, openConversation } from "../agent/Conversation.js"
import type { PastMessage } from "../agent/state.js"
import type { Skills } from "../service/Skills.js"

/** How a framework's messages are read and written. */
export interface Dialect<M> {
  readonly read: (message: M) => ReadonlyArray<PastMessage>
  readonly user: (text: string) => M
}

/** Brings a conversation in line with the messages, and gives them with each invoked skill after its invocation. */
export const withInvocations = <M>(
  conversation: Conversation,
  dialect: Dialect<M>,
  messages: ReadonlyArray<M>
): Effect.Effect<Array<M>> => {
  const read = messages.map(dialect.read)
  return Effect.map(conversation.recover(read.flat()), (additions) => {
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

/** Some providers take system messages only at the start, so the catalog joins the leading ones. */
export const withCatalog = <M extends { readonly role: string }>(
  messages: Array<M>,
  catalog: NoInfer<M> | undefined
): Array<M> => {
  const firstOther = messages.findIndex(({ role }) => role !== "system")
  return catalog === undefined
    ? messages
    : messages.toSpliced(firstOther < 0 ? messages.length : firstOther, 0, catalog)
}

/** One call to the model, and the tool calls that come of it. */
export interface Step<M> {
  readonly conversation: Conversation
  readonly messages: Array<M>
}

interface Run extends Required<Pick<Adapting, "answered">> {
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
  return Effect.fnUntraced(function* (messages, options) {
    const cause = messages.findLast((message) => dialect.read(message)[0]?.role === "user")
    const [known, key] = [cause && runs.get(cause), JSON.stringify(options)]
    const run: Run = known?.options === key ? known : { id: crypto.randomUUID(), options: key, answered: new Map() }
    if (cause !== undefined) runs.set(cause, run)
    const conversation = openConversation(
      skills,
      { ...options, conversation: options.conversation ?? run.id },
      { isOffered, answered: run.answered }
    )
    return { conversation, messages: yield* withInvocations(conversation, dialect, messages) }
  })
}
