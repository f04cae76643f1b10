// This is compiled as CommonJS and as an ES module, and is bundled.

import { Client, currentLease, type Lease } from "zklock";
import { FakeService } from "zklock/testing";

const locks: Client = new FakeService().client();
const debit = locks.wrap(
  (id) => `account/${id.toFixed()}`,
  async (id: number, amount: number): Promise<[Lease | undefined, number]> => [currentLease(), id + amount],
);

// @ts-expect-error The wrapper has the parameters of its work.
export const misuse = () => debit("7");

debit(7, 1).then(([lease, sum]) => console.log(lease?.name, sum.toFixed()));
