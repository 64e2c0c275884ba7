import { pictureIn, withPng, type Rasterize } from "@halfstep/export/pictures";
import type { MimeBundle } from "@halfstep/kernel";
import { stillBundle } from "@halfstep/viz/still";
import type { Content, Publish } from "./wire.ts";

/** Gives views their pictures on the way to Jupyter. Messages wait behind one that is being drawn. */
export class Figures {
  private readonly rasterize: Rasterize;
  private last: Promise<void> | undefined;

  constructor(rasterize: Rasterize) {
    this.rasterize = rasterize;
  }

  before(publish: Publish): Publish {
    return (type, given) => {
      const content = this.draw(given);
      if (this.last === undefined && !(content instanceof Promise)) return publish(type, content);
      const sent = Promise.all([content, this.last]).then(([ready]) => {
        if (this.last === sent) this.last = undefined;
        publish(type, ready);
      });
      this.last = sent;
    };
  }

  /** Waits until every message so far has gone out. */
  async flush(): Promise<void> {
    await this.last;
  }

  private draw(content: Content): Content | Promise<Content> {
    if (!("data" in content)) return content;
    const { data, metadata } = content as { data: MimeBundle; metadata: Content };
    const still = { ...content, data: stillBundle({ data }), metadata };
    // A live view's draft comes with no picture, and is replaced too soon to be worth a PNG.
    const picture = "image/svg+xml" in data ? pictureIn(still.data) : undefined;
    if (picture === undefined) return still;
    return this.rasterize(picture).then((png) => withPng(still, picture, png));
  }
}
