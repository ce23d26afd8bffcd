// Random interleavings against a reference model. MODEL_RUNS=5000 is the long mode, and MODEL_SEED picks the first seed.
import { expect, it } from "@effect/vitest"
import { Context, Effect, Fiber, Layer, Queue, Random, Stream, TestClock } from "effect"
import { providerLayer, Rank, SkillService, type Skills, SkillUnavailable } from "../../src/index.js"
import { perObject } from "../../src/internal/frozen.js"
import { childOf, hold, settle } from "../support/service.js"
import { expectedSnapshot, type Offer, offersAt, type Service, type Source } from "./Reference.js"

const RUNS = Number(process.env.MODEL_RUNS ?? 25)
const FIRST_SEED = Number(process.env.MODEL_SEED ?? 1)
const STEPS = 60
const NAMES = ["a", "b", "c", "d"]
const CWDS = ["/w", "/x", "/y", "/z"]
const MAX_CWDS = 3

interface Puppet extends Source {
  readonly events: Queue.Queue<void>
  /** By cwd: its good answers since the service last took hold of that cwd. */
  readonly answers: Map<string, Array<ReadonlyArray<Offer>>>
  /** It freezes its candidates and gives the same ones again, so the service patches its listing by what differs. */
  readonly isFrozen: boolean
  finalized: number
}

const candidateOf = (offer: Offer) => ({ ...offer, locator: offer.description })
const frozenCandidateOf = perObject((offer: Offer) => Object.freeze(candidateOf(offer)))

const pick = <A>(items: ReadonlyArray<A>) => Effect.map(Random.nextIntBetween(0, items.length), (index) => items[index])

const dawdle = Effect.flatMap(Random.nextIntBetween(0, 12), (turns) => Effect.repeatN(Effect.yieldNow(), turns))

const layerOf = (puppet: Puppet) =>
  providerLayer(
    Effect.as(
      Effect.addFinalizer(() => Effect.sync(() => puppet.finalized++)),
      {
        name: "puppet",
        get: () => Effect.die("not read"),
        readResource: () => Effect.die("not read"),
        changes: Stream.fromQueue(puppet.events),
        discover: ({ cwd }: { cwd: string }) =>
          Effect.gen(function* () {
            if (!puppet.answers.has(cwd)) {
              puppet.answers.set(cwd, [])
              yield* Effect.addFinalizer(() => Effect.sync(() => puppet.answers.delete(cwd)))
            }
            const { isDown, offers } = puppet
            if (!isDown) puppet.answers.get(cwd)?.push(offersAt(offers, cwd))
            yield* dawdle
            if (isDown) return yield* new SkillUnavailable({ reason: "down" })
            return { candidates: offersAt(offers, cwd).map(puppet.isFrozen ? frozenCandidateOf : candidateOf) }
          })
      }
    )
  )

const makeWorld = Effect.gen(function* () {
  const node = (skills: Skills, parent?: Service) => {
    const runtime: Source = { offers: [], isDown: false }
    return { skills, runtime, parent, sources: [runtime] }
  }
  const root = node(Context.get(yield* Layer.build(SkillService.layer({ maxCwds: MAX_CWDS })), SkillService))
  const [left, right] = [node(yield* childOf(root.skills), root), node(yield* childOf(root.skills), root)]
  const nodes = [root, left, right, node(yield* childOf(left.skills), left)]
  const puppets: Array<Puppet> = []
  const releases: Array<Effect.Effect<void>> = []
  const readers: Array<Fiber.Fiber<unknown>> = []
  let serial = 0

  const newOffer = Effect.all({
    name: pick(NAMES),
    rank: pick([100, 250, 300]),
    cwd: pick([undefined, undefined, ...CWDS]),
    description: Effect.sync(() => `offer ${serial++}`)
  })
  const newOffers = Effect.flatMap(Random.nextIntBetween(0, 4), (count) => Effect.replicateEffect(newOffer, count))
  const withPuppet = (act: (puppet: Puppet) => Effect.Effect<unknown>) =>
    Effect.flatMap(pick(puppets), (puppet) => (puppet ? act(puppet) : Effect.void))
  const takeOne = <A>(items: Array<A>) =>
    Effect.map(Random.nextIntBetween(0, items.length), (index) => items.splice(index, 1))

  const listingAt = (cwd: string) => (source: Source) =>
    source.isDown ? ((source as Puppet).answers.get(cwd)?.at(-1) ?? []) : offersAt(source.offers, cwd)

  const steps = {
    register: Effect.gen(function* () {
      const { skills, runtime } = yield* pick(nodes)
      const offer = { ...(yield* newOffer), rank: Rank.runtime, cwd: undefined }
      const release = yield* hold(skills.register({ name: offer.name, description: offer.description, body: "" }))
      runtime.offers = [...runtime.offers, offer]
      releases.push(
        Effect.map(
          release,
          () => void Object.assign(runtime, { offers: runtime.offers.filter((each) => each !== offer) })
        )
      )
    }),
    registerProvider: Effect.gen(function* () {
      const { skills, sources } = yield* pick(nodes)
      const puppet: Puppet = {
        offers: yield* newOffers,
        isDown: false,
        events: yield* Queue.unbounded<void>(),
        answers: new Map(),
        isFrozen: yield* Random.nextBoolean,
        finalized: 0
      }
      const release = yield* hold(skills.registerProvider(layerOf(puppet)))
      sources.push(puppet)
      puppets.push(puppet)
      releases.push(
        Effect.map(release, () => {
          sources.splice(sources.indexOf(puppet), 1)
          expect([puppet.finalized, puppet.answers.size]).toEqual([1, 0])
        })
      )
    }),
    release: Effect.flatMap(takeOne(releases), Effect.all),
    change: withPuppet((puppet) =>
      Effect.flatMap(newOffers, (offers) => Queue.offer(Object.assign(puppet, { offers }).events, undefined))
    ),
    // Adds, replaces or removes one skill, or moves one to another place in the provider's order.
    edit: withPuppet((puppet) =>
      Effect.gen(function* () {
        const offers = [...puppet.offers]
        const gone = (yield* Random.nextBoolean) ? yield* takeOne(offers) : []
        const come = yield* pick([[], gone, [yield* newOffer], [yield* newOffer]])
        offers.splice(yield* Random.nextIntBetween(0, offers.length + 1), 0, ...come)
        yield* Queue.offer(Object.assign(puppet, { offers }).events, undefined)
      })
    ),
    goDown: withPuppet((puppet) => Queue.offer(Object.assign(puppet, { isDown: true }).events, undefined)),
    // No event: only the background retry can notice this.
    recover: withPuppet((puppet) =>
      Effect.all([
        Effect.sync(() => Object.assign(puppet, { isDown: false })),
        settle,
        TestClock.adjust("1 minute"),
        settle
      ])
    ),
    refresh: Effect.flatMap(pick(nodes), ({ skills }) => skills.refresh),
    startRead: Effect.gen(function* () {
      readers.push(yield* Effect.fork((yield* pick(nodes)).skills.snapshot({ cwd: yield* pick(CWDS) })))
    }),
    interruptRead: Effect.flatMap(takeOne(readers), Fiber.interruptAll),
    check: Effect.gen(function* () {
      const [service, cwd] = [yield* pick(nodes), yield* pick(CWDS)]
      // Long enough for an event to arrive, and short enough that other reads are still under way.
      yield* Effect.repeatN(Effect.yieldNow(), 5)
      const isAnyDown = puppets.some(({ isDown }) => isDown)
      // A last good listing is whichever came last, which is settled only once the other reads have ended.
      if (isAnyDown) yield* Effect.zipRight(Fiber.joinAll(readers.splice(0)), settle)
      const { skills, shadowed, complete } = yield* service.skills.snapshot({ cwd })
      const descriptions = (list: ReadonlyArray<{ description: string }>) => list.map(({ description }) => description)
      const expected = expectedSnapshot(service, listingAt(cwd))
      expect({ skills: descriptions(skills), shadowed: descriptions(shadowed), complete }).toEqual(expected)
      // The index is patched by the same differences, and a child searches its parent's.
      const hits = yield* service.skills.search("offer", { cwd })
      if (!isAnyDown) expect(descriptions(hits).sort()).toEqual(expected.skills.toSorted())
    })
  }
  const finish = Effect.gen(function* () {
    yield* Effect.zipRight(Fiber.joinAll(readers), settle)
    for (const { answers } of puppets) expect(answers.size).toBeLessThanOrEqual(MAX_CWDS)
  })
  return { steps, finish, puppets }
})

const plan = [
  "register",
  "registerProvider",
  "release",
  "change",
  "edit",
  "edit",
  "edit",
  "goDown",
  "recover",
  "recover",
  "refresh",
  "startRead",
  "startRead",
  "startRead",
  "interruptRead",
  "check",
  "check"
] as const

const run = Effect.gen(function* () {
  const { steps, finish, puppets } = yield* makeWorld
  for (let step = 0; step < STEPS; step++) yield* Effect.zipRight(steps[yield* pick(plan)], dawdle)
  yield* finish
  return puppets
}).pipe(Effect.scoped)

for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
  it.effect(`agrees with the reference model for seed ${seed}`, () =>
    Effect.gen(function* () {
      for (const { finalized, answers } of yield* Effect.withRandom(run, Random.make(seed)))
        expect([finalized, answers.size]).toEqual([1, 0])
    })
  )
}
