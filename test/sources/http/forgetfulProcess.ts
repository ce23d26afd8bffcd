// Lists a site's skills and never closes the service.
import * as Effect from "effect/Effect"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { SkillService } from "../../../src/service/SkillService.js"
import * as HttpProvider from "../../../src/sources/http/HttpProvider.js"

const runtime = ManagedRuntime.make(
  SkillService.layer({ providers: [HttpProvider.layerFetch({ url: process.argv[2] })] })
)
const skills = await runtime.runPromise(Effect.flatMap(SkillService, (service) => service.list()))
console.log(skills.map(({ name }) => name).join())
