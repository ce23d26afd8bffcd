// What must hold in a project that has installed effect-skills-v4.
import { deepStrictEqual, match, ok, strictEqual } from "node:assert"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { read } from "../support/pages.js"
import { hasPostgres, startPostgres } from "../support/postgres.js"
import type { Project } from "./project.js"

/** A process that something keeps alive then fails, where otherwise it would hang. */
const node = "timeout 120 node"

export const checkEffect4Examples = (project: Project) => {
  const effects = JSON.parse(project.run("npm query '#effect, [name^=@effect/]'")).map(({ version }) => version)
  deepStrictEqual(effects, [project.run("npm view effect@latest version --no-prefer-offline --prefer-online").trim()])
  match(effects[0], /^4\./)
  const notices = read(join(project.folder, "node_modules/effect-skills-v4/dist/LICENSES.txt"))
  for (const name of ["effect", "@effect/platform", "pg"]) ok(notices.includes(`\n${name} `), `no licence for ${name}`)

  fs.cpSync("examples/effect-4", project.folder, { recursive: true })
  project.write("first.ts", read(join(project.folder, "first.js")).replaceAll('"effect-skills', '"effect-skills-v4'))
  // A type that failed to resolve would be `any`, and this line would compile.
  project.write(
    "probe.ts",
    'import { Rank } from "effect-skills-v4"\n// @ts-expect-error\nRank.project satisfies string'
  )
  project.run(
    `"${resolve("node_modules/.bin/tsc")}" --noEmit --strict --skipLibCheck --target es2022 --module nodenext *.ts`
  )

  match(project.run(`${node} first.ts`), /incident-review/)
  match(project.run(`${node} compose-layers.ts`), /greet \(memory\).*references\/causes\.md/s)
  match(project.run(`${node} --test --test-reporter tap swap-provider.test.ts`), /# pass 2\n# fail 0/)
  // Its provider holds a timer, so it ends only if the finalizer has run.
  strictEqual(
    project.run(`${node} --no-warnings embed-in-scope.ts`),
    "with the plugin: commit-message, csv-profile, greet, incident-review, on-call, stand-up\nconnection closed\nafter: greet\n"
  )
}

export const checkEffect4Subpaths = async (project: Project) => {
  project.run("cd skills && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a")
  fs.copyFileSync("test/install/effect4.mjs", join(project.folder, "subpaths.mjs"))
  const postgres = hasPostgres() ? await startPostgres() : undefined
  try {
    strictEqual(project.run(`${node} subpaths.mjs ${postgres?.url ?? ""} 2>stderr.txt || cat stderr.txt`), "Done.\n")
    match(read(join(project.folder, "stderr.txt")), /WARN.*out of reach/s)
  } finally {
    postgres?.close()
  }
}
