// A code says what kind of finding it is, and never changes. Programs go by the code and the field, not by the message.

/** Kubernetes' own classes of field error, and `Conflict` for something that another object holds. */
export type ProblemReason =
  'Invalid' | 'Required' | 'Forbidden' | 'NotSupported' | 'Duplicate' | 'NotFound' | 'Conflict';

/** For each code, the reason that the API server is given, and its meaning for the reference. */
export const PROBLEM_CODES = {
  Required: ['Required', 'The field is missing or empty'],
  WrongType: ['Invalid', 'The value has another type than the field'],
  NeedsQuotes: ['Invalid', 'Text was read as a number or a boolean'],
  BadFormat: ['Invalid', 'The text does not have the form that the field needs'],
  OutOfRange: ['Invalid', 'The number is too small or too large'],
  TooLarge: ['Invalid', 'The value, or a child made from it, is past a limit on size'],
  Inconsistent: ['Invalid', 'The value contradicts another field'],
  UnsafeText: ['Invalid', 'The text would not stay text in a script or a configuration file'],
  UnknownField: ['Invalid', 'No such field exists'],
  UnsupportedField: ['Invalid', 'Keelhook does not implement the field, and holds the parent while it is set'],
  LookupFailed: ['Invalid', 'Another object that the rules need could not be read'],
  PlanFailed: ['Invalid', 'Only from `check`: admission allows the object, but its children cannot be planned'],
  RuleFailed: ['Invalid', 'A rule of a policy threw, or returned something that cannot be used'],
  Invalid: ['Invalid', 'Any other wrong value'],
  Immutable: ['Forbidden', 'The field cannot be changed in this way after creation'],
  Reserved: ['Forbidden', 'Keelhook or Metacontroller uses the name'],
  Forbidden: ['Forbidden', 'Any other value or change that is not allowed here'],
  NotServed: ['NotSupported', 'Keelhook does not serve the kind or the version'],
  NotSupported: ['NotSupported', 'The value is not one of the choices'],
  Duplicate: ['Duplicate', 'The name or value is already in use'],
  NotFound: ['NotFound', 'What the field refers to does not exist'],
  Conflict: ['Conflict', 'Another object holds what this one asks for'],
} as const satisfies Record<string, [ProblemReason, string]>;

export const WARNING_CODES = {
  UnknownField: 'No such field exists. It is kept, and has no effect',
  UnsupportedField: PROBLEM_CODES.UnsupportedField[1],
  StillInvalid: 'The field was already invalid, and this update leaves it as it was',
  NoEffect: 'The value has no effect here',
  Replaced: 'A default took the place of the given value',
  Kept: 'The manifest leaves the field out, but kubectl apply keeps its old value',
  Deprecated: 'The value still works, but should not be used',
  DataRisk: 'Data can be lost, or writes can fail',
  AvailabilityRisk: 'The system may not serve, or may not survive a failure',
  MayNotStart: 'The program may not start with this value',
  ExposedSecret: 'A secret is readable outside a Secret',
  OpenAccess: 'Anyone who reaches the address can read and change the data',
  FloatingImage: 'The image tag can come to mean another version',
  Unchecked: 'Keelhook cannot check this',
  Misread: 'YAML reads the value as something other than what was typed',
  DuplicateKey: 'A key occurs twice in a map, and one value is lost',
  DuplicateObject: 'An object occurs twice in the input, and the later one wins',
  Advice: 'Any other warning',
} as const;

export type ProblemCode = keyof typeof PROBLEM_CODES;
export type WarningCode = keyof typeof WARNING_CODES;
