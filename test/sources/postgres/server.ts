import { afterAll, beforeAll } from "vitest"
import { type Postgres, startPostgres } from "../../support/postgres.js"

/** One server for the enclosing `describe`. */
export const useServer = () => {
  const holder = {} as Postgres
  beforeAll(async () => void Object.assign(holder, await startPostgres()))
  afterAll(() => holder.close?.())
  return holder
}
