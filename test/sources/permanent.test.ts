import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { vi } from "vitest"
import { openMeteo } from "../../src/builtins/weather/openMeteo.js"
import { fitForModel } from "../../src/skill/SkillError.js"
import * as McpProvider from "../../src/sources/mcp/McpProvider.js"
import { tlsServer } from "../support/certificate.js"
import { skillMd, tempTree } from "../support/files.js"
import { serviceOf } from "../support/service.js"
import { messagesOf, refreshed, repository } from "./git/repository.js"
import { answer, clients, INDEX, layerAt, serve, singles, skillsAt, wellKnown } from "./http/site.js"

const expectPermanent = Effect.fnUntraced(function* (layer, cause: RegExp) {
  const skills = yield* serviceOf(layer)
  const failure = yield* Effect.flip(skills.get("a"))
  expect(failure).toMatchObject({ _tag: "SkillUnavailable", permanent: true, retryable: false })
  expect(failure.message).toMatch(cause)
  expect(failure.message + fitForModel(failure).message + messagesOf(yield* skills.snapshot())).not.toMatch(
    /again later/
  )
})

it.scopedLive("says what to set for a certificate that is not trusted, and does not retry", () =>
  Effect.gen(function* () {
    const { url, connections } = yield* Effect.promise(() => tlsServer())
    yield* Effect.flatMap(skillsAt(url, { retries: 2 }), (skills) => skills.snapshot())
    expect(connections()).toBe(1)
    for (const [, client] of clients) yield* expectPermanent(layerAt(url, {}, client), /NODE_EXTRA_CA_CERTS/)
    yield* expectPermanent(McpProvider.layer({ url, poll: false }), /NODE_EXTRA_CA_CERTS/)
    yield* expectPermanent(repository().layer({ git: `${url}/skills.git` }), /GIT_SSL_CAINFO/)
    const { message } = yield* Effect.flip(openMeteo({ forecastUrl: url })("forecast", {}, Schema.Unknown))
    expect(message).toMatch(/NODE_EXTRA_CA_CERTS.*certificate\.$/)
  })
)

it.scopedLive("tells a server that will not serve from one that cannot just now", () =>
  Effect.gen(function* () {
    const site = yield* serve({ "*": answer(400) })
    yield* expectPermanent(layerAt(site.url), /answered 400/)
    yield* expectPermanent(layerAt(site.url.replace("http", "https")), /does not speak TLS/)
    yield* expectPermanent(McpProvider.layer({ url: site.url, poll: false }), /HTTP 400/)
    yield* expectPermanent(McpProvider.layer({ command: `${tempTree()}/absent`, poll: false }), /ENOENT/)
    site.routes["*"] = answer(503)
    const failure = yield* Effect.flip((yield* skillsAt(site.url)).get("a"))
    expect([failure.retryable, failure.message]).toEqual([true, expect.stringContaining("Try again later")])
  })
)

it.scopedLive("goes on serving from the cache, and recovers once the cause is mended", () =>
  Effect.gen(function* () {
    const routes = wellKnown(singles("a"))
    const site = yield* serve({ ...routes })
    const skills = yield* skillsAt(site.url, { cache: { folder: tempTree() } })
    yield* skills.snapshot()
    site.routes[INDEX] = answer(400)
    const stale = yield* refreshed(skills)
    expect([stale.skills.length, messagesOf(stale)]).toEqual([1, expect.stringContaining("will not help")])
    site.routes = routes
    expect((yield* refreshed(skills)).complete).toBe(true)
  })
)

it.scopedLive("says what git needs for another user's repository, or a ref that is not there", () =>
  Effect.gen(function* () {
    const repo = repository({ "a/SKILL.md": skillMd("a") })
    yield* expectPermanent(repo.layer({ ref: "absent" }), /no branch or tag/)
    vi.stubEnv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    yield* expectPermanent(repo.layer(), /safe\.directory/)
  })
)
