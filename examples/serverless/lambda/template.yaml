# For `sam deploy`. The two secrets must be in AWS Secrets Manager first.
AWSTemplateFormatVersion: '2010-09-09'
Transform: AWS::Serverless-2016-10-31
Resources:
  Keelhook:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: .
      Handler: index.handler
      Runtime: nodejs24.x
      MemorySize: 512
      # As long as the API server and Metacontroller wait.
      Timeout: 30
      Environment:
        Variables:
          KEELHOOK_TOKEN: '{{resolve:secretsmanager:keelhook-token}}'
          KEELHOOK_KUBECONFIG_TEXT: '{{resolve:secretsmanager:keelhook-kubeconfig}}'
      # Neither caller can sign a request for IAM. The token guards the hooks.
      FunctionUrlConfig:
        AuthType: NONE
Outputs:
  Url:
    Description: For keelhook manifests --url
    Value:
      Fn::GetAtt: [KeelhookUrl, FunctionUrl]
