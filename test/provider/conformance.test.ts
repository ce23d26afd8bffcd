import { MemoryProvider } from "../../src/index.js"
import { testProvider } from "../../src/testing/index.js"

for (const discovery of [true, false]) {
  for (const resourceListing of [true, false]) {
    const options = { discovery, resourceListing }
    testProvider(`MemoryProvider ${JSON.stringify(options)}`, (skills) => MemoryProvider.layer(skills, options), {
      rendersSkillFile: true
    })
  }
}
