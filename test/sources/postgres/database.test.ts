import { inspect } from "node:util"
import * as Redacted from "effect/Redacted"
import { describe, expect, it } from "vitest"
import { Options } from "../../../src/sources/postgres/options.js"
import { decodeOptionsSync } from "../../../src/system/options.js"
import { hasPostgres } from "../../support/postgres.js"
import { approvalTests } from "./approvals.js"
import { conformanceTests } from "./conformance.js"
import { editingTests } from "./editing.js"
import { exitTests } from "./exit.js"
import { providerTests } from "./provider.js"
import { publishingTests } from "./publishing.js"
import { useServer } from "./server.js"
import { tlsTests } from "./tls.js"
import { upgradingTests } from "./upgrading.js"

// One file, so that the server is made and the library loaded once.
describe.runIf(hasPostgres())("on PostgreSQL", () => {
  const server = useServer()
  describe("publishing", () => publishingTests(server))
  describe("editing", () => editingTests(server))
  describe("the approval store", () => approvalTests(server))
  describe("beside an earlier version", () => upgradingTests(server))
  describe("the provider", () => providerTests(server))
  describe("a process that never closes its pool", () => exitTests(server))
  conformanceTests(server)
  describe("TLS", () => tlsTests(server))
})

describe("Options", () => {
  const decode = (options) => decodeOptionsSync("it", Options, options)

  it.each(["postgresql://me:secret@db:5432/skills?sslmode=require", "postgres://me:secret@/skills?host=/run"])(
    "hides the URL %s",
    (url) => {
      expect(Redacted.value(decode({ url }).url)).toBe(url)
      expect(inspect(decode({ url }))).not.toContain("secret")
    }
  )

  it.each(["mysql://me:secret@db/x", "postgres://me:secret#@db/x", "postgres://me:1?secret@db/x", "secret"])(
    "refuses %s without repeating it",
    (url) => {
      expect(() => decode({ url })).toThrow("percent-encoded")
      expect(() => decode({ url })).not.toThrow("secret")
    }
  )
})
