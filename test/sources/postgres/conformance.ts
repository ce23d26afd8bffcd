import * as Effect from "effect/Effect"
import * as FileSystemProvider from "../../../src/sources/filesystem/FileSystemProvider.js"
import * as PostgresProvider from "../../../src/sources/postgres/index.js"
import { testProvider } from "../../../src/testing/index.js"
import { tempTree } from "../../support/files.js"
import { writeFixtures } from "../../support/fixtureFolder.js"
import type { Postgres } from "../../support/postgres.js"
import { connect } from "./support.js"

export const conformanceTests = (server: Postgres) => {
  let deployments = 0
  const modes = {
    listening: { poll: 600_000 },
    polling: { listen: false, poll: 50 },
    still: { poll: false }
  }
  for (const [mode, options] of Object.entries(modes)) {
    testProvider(`PostgresProvider, ${mode}`, (skills) => {
      const [root, namespace] = [tempTree(), `tenant ${++deployments}`]
      return Effect.gen(function* () {
        const { publishFrom } = yield* connect(server.url, { poll: false })
        const replace = (next) =>
          publishFrom([FileSystemProvider.layerNode({ roots: [writeFixtures(root, next)], watch: false })], {
            namespace
          })
        yield* replace(skills)
        return { layer: PostgresProvider.layerUrl({ url: server.url, namespace, ...options }), replace }
      })
    })
  }
}
