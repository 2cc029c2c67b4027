{
  description = "Taskyard's command-line tools";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs = { self, nixpkgs }:
    let
      systems = [ "x86_64-linux" "aarch64-linux" "x86_64-darwin" "aarch64-darwin" ];
      manifest = builtins.fromJSON (builtins.readFile ./package.json);

      packagesFor = system:
        let
          pkgs = nixpkgs.legacyPackages.${system};
          node = "${pkgs.nodejs}/bin/node";
          modules = import ./nix/modules.nix { inherit pkgs system; };
          lines = line: items: builtins.concatStringsSep "\n" (map line items);

          bundles = pkgs.runCommand "taskyard-bundles-${manifest.version}" { } ''
            cp -R ${self}/{src,media,esbuild.mjs,package.json,tsconfig.json} .
            ${lines (it: ''
              mkdir -p ${it.path}
              tar -xzf ${it.tarball} -C ${it.path} --strip-components=1 --no-same-owner --delay-directory-restore
              chmod -R u+rwX ${it.path}
            '') modules}
            ${node} esbuild.mjs
            rm -rf dist/cache dist/*.map dist/extension.* dist/webview.*
            mkdir $out
            cp -R dist media package.json $out
          '';

          # The user's own programs come first on PATH.
          commands = name: names: tools:
            pkgs.runCommand "${name}-${manifest.version}"
              {
                meta.mainProgram = builtins.head names;
                passthru.tarballs = map (it: it.tarball) modules;
              }
              (lines (command: ''
                mkdir -p $out/bin
                cat > $out/bin/${command} <<'EOF'
                #!${pkgs.runtimeShell}
                export PATH="''${PATH:+$PATH:}${builtins.concatStringsSep ":" (map (tool: "${tool}/bin") tools)}"
                exec ${node} ${bundles}/${manifest.bin.${command}} "$@"
                EOF
                chmod +x $out/bin/${command}
              '') names);

          sandbox = if builtins.match ".*-linux" system == null then [ ] else [ pkgs.bubblewrap ];
        in
        {
          default = commands "taskyard"
            [ "agent-task" "taskyard" "download-internet-resources" ]
            ([ pkgs.git pkgs.codex pkgs.goose-cli ] ++ sandbox);
          agent-utils = commands "agent-utils" [ "get-task" "start-work" ] [ pkgs.git ];
        };
    in
    {
      packages = builtins.listToAttrs (map (name: { inherit name; value = packagesFor name; }) systems);
    };
}
