import type { ChildType, UpdateStrategy } from '../kit/contract/definition.ts';
import { installationOf, type Operator } from '../kit/contract/operator.ts';

export type Exchanges = Partial<Record<UpdateStrategy, UpdateStrategy>>;

/** The same kind with some update strategies exchanged, to learn what they hold back. */
export function withStrategies(operator: Operator, exchanges: Exchanges): Operator {
  const { definition } = operator;
  const installation = installationOf(operator);
  const exchanged = (types: readonly ChildType[] = []): ChildType[] =>
    types.map((type) => ({ ...type, update: exchanges[type.update ?? 'InPlace'] ?? type.update }));
  return {
    ...operator,
    definition: {
      ...definition,
      children: exchanged(definition.children),
      installation: () => ({ ...installation, children: exchanged(installation.children) }),
    },
  };
}
