/**
 * Where pending requests and their grants are kept, and a store for one process.
 * @module
 */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApprovalRequest } from "../skill/ToolError.js"

/** Whose pending requests are wanted. What is left out matches all. */
export interface PendingFilter {
  /** The `name` of the service that asked, or of one above it. */
  readonly tenant?: string | undefined
  readonly caller?: string | undefined
}

/** Begins the key of each request that waits for a person. */
export const PENDING_PREFIX = "pending-"

/** The names that a `tenant` filter finds a request by. */
export const tenantsOf = ({ service, tenant }: ApprovalRequest): ReadonlyArray<string> =>
  (service?.path ?? [tenant]).filter((step): step is string => typeof step === "string" && step !== "")

export const matchesFilter = (request: ApprovalRequest, { tenant, caller }: PendingFilter): boolean =>
  (tenant === undefined || tenantsOf(request).includes(tenant)) && (caller === undefined || caller === request.caller)

export interface StoresApprovals {
  /**
   * Keeps a text under a key of letters, digits and hyphens. It may be dropped after `expiresAt`, in milliseconds
   * since 1970. `request` is the one that the text is about, for a store that shares out its room.
   */
  readonly put: (
    key: string,
    value: string,
    expiresAt: number,
    request?: ApprovalRequest
  ) => Effect.Effect<void, unknown>
  /** Removes a key and gives its text. Of all who ask at once, in any process, only one may get it. */
  readonly take: (key: string) => Effect.Effect<string | undefined, unknown>
  /**
   * Optional: the texts whose keys begin with `pending-`, which stay in the store. The filter only saves work, since
   * the library applies it again.
   */
  readonly pending?: ((filter: PendingFilter) => Effect.Effect<ReadonlyArray<string>, unknown>) | undefined
}

const MAX_BYTES = 40 * 1024 * 1024
const BYTES_PER_RECORD = 1024
const CALLER = "caller "

/** What the whole store, a service, one of its callers or one of their requests holds. */
class Share {
  bytes = 0
  /** Oldest first. */
  readonly parts = new Map<string, Share>()

  constructor(
    readonly name: string,
    private readonly whole?: Share
  ) {}

  partAt(names: ReadonlyArray<string>): Share {
    return names.reduce<Share>((share, name) => {
      const part = share.parts.get(name) ?? new Share(name, share)
      share.parts.set(name, part)
      return part
    }, this)
  }

  grow(bytes: number): void {
    this.bytes += bytes
    if (this.bytes === 0) this.whole?.parts.delete(this.name)
    this.whole?.grow(bytes)
  }

  largestCaller(): Share {
    if (this.name.startsWith(CALLER)) return this
    let largest: Share | undefined
    for (const part of this.parts.values()) if (part.bytes > (largest?.bytes ?? 0)) largest = part
    return largest?.largestCaller() ?? this
  }
}

/** When it is full, the caller who holds most in the service that holds most loses their oldest request. */
export const makeMemoryApprovalStore = (): StoresApprovals => {
  const all = new Share("")
  const records = new Map<string, { readonly value: string; readonly expiresAt: number; readonly share: Share }>()
  const take = (key: string): string | undefined => {
    const record = records.get(key)
    records.delete(key)
    record?.share.grow(-record.share.bytes)
    return record?.value
  }
  return {
    put: (key, value, expiresAt, request) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        take(key)
        for (const [oldest, record] of records) {
          if (record.expiresAt > now) break
          take(oldest)
        }
        const share = all.partAt([
          // Step by step, so that a tenant gains no room by making children.
          ...(request?.service?.path ?? []).map((step) => JSON.stringify(step)),
          CALLER + (request?.caller ?? ""),
          request?.id ?? key,
          key
        ])
        records.set(key, { value, expiresAt, share })
        // V8 keeps a text in two bytes a character unless all of it is Latin-1.
        share.grow(BYTES_PER_RECORD + value.length * (/[\u0100-\uFFFF]/.test(value) ? 2 : 1))
        while (all.bytes > MAX_BYTES) {
          const [oldest] = all.largestCaller().parts.values()
          for (const each of oldest?.parts.keys() ?? []) take(each)
        }
        return records.has(key) ? Effect.void : Effect.fail("The request is too large for the memory store.")
      }),
    take: (key) => Effect.sync(() => take(key)),
    pending: () =>
      Effect.sync(() => [...records].flatMap(([key, { value }]) => (key.startsWith(PENDING_PREFIX) ? value : [])))
  }
}

/** Holds pending requests and their grants. Its atomic `take` is what makes an approval good only once. */
export class ApprovalStore extends Context.Tag("effect-skills/ApprovalStore")<ApprovalStore, StoresApprovals>() {
  /** For one process. It holds 40 MiB, which is more than 10,000 small requests. */
  static readonly layerMemory: Layer.Layer<ApprovalStore> = Layer.sync(ApprovalStore, makeMemoryApprovalStore)
}
