// Hedge, with a fixed rate or one that varies.
//
//     exactpred check --learner hedge -- node hedge.js
//     exactpred check --learner anytime_hedge -- node hedge.js
"use strict";

let game;

const answers = {
  hello: () => ({ protocol: 1, name: "hedge-js", format: "float64" }),

  start({ learner, loss, parameters: { eta, prior } }) {
    if (loss || !["hedge", "anytime_hedge"].includes(learner)) {
      return { unsupported: "only hedge and anytime_hedge, on losses" };
    }
    const rate = typeof eta === "number" ? () => eta : (t) => eta.scale * t ** eta.power;
    game = { rate, prior, totals: prior.map(() => 0), t: 1 };
    return { ok: true };
  },

  predict() {
    const scores = game.totals.map((total, k) => Math.log(game.prior[k]) - game.rate(game.t) * total);
    const top = scores.reduce((a, b) => Math.max(a, b));
    const weights = scores.map((score) => Math.exp(score - top));
    const sum = weights.reduce((a, b) => a + b);
    return { weights: weights.map((weight) => weight / sum) };
  },

  update({ losses }) {
    losses.forEach((loss, k) => (game.totals[k] += loss));
    game.t += 1;
    return { ok: true };
  },
};

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message = JSON.parse(line);
    console.log(JSON.stringify(answers[message.cmd](message)));
  });
